-- The panel's content as data: one row for each line, with its highlights and what <CR> does there.
local syntax = require('emend.syntax')
local text = require('emend.text')

local M = {}

---@class emend.Action
---@field fold? emend.Block
---@field hunk? emend.Hunk the first of a changed file
---@field question? emend.Question
---@field answer? string
---@field command? string a subcommand

---@class emend.Row
---@field text string
---@field spans emend.Span[]
---@field background? string
---@field action? emend.Action

---@param chunks { [1]: string, [2]?: string }[] text and highlight
---@param action? emend.Action
---@return emend.Row
function M.row(chunks, action)
  local row = { text = '', spans = {}, action = action }
  for _, chunk in ipairs(chunks) do
    local from = #row.text
    row.text = row.text .. chunk[1]
    row.spans[#row.spans + 1] = chunk[2] and { from = from, to = #row.text, group = chunk[2] } or nil
  end
  return row
end

M.blank = M.row({})

---@param lines string[]
---@param group? string
---@param indent? string
---@param action? emend.Action
---@return emend.Row[]
function M.plain(lines, group, indent, action)
  return vim.tbl_map(function(line)
    return M.row({ { indent or '' }, { line, group } }, action)
  end, lines)
end

---@param added integer
---@param removed integer
---@return { [1]: string, [2]?: string }[]
function M.counts(added, removed)
  return { { added > 0 and ' +' .. added or '', 'EmendPlus' }, { removed > 0 and ' -' .. removed or '', 'EmendMinus' } }
end

---@type table<string, fun(block: emend.Block): emend.Row[]>
local render = {}

function render.prompt(block)
  local rows = {}
  for i, line in ipairs(text.lines(block.text)) do
    rows[i] = M.row({ { i == 1 and '❯ ' or '  ', 'EmendKey' }, { line, 'EmendPrompt' } })
    rows[i].background = 'EmendCode'
  end
  return rows
end

function render.reply(block)
  local lines = text.lines(vim.trim(block.text))
  if block.withdrawn then
    return vim.list_extend(M.plain({ 'Withdrawn:' }, 'EmendWarning'), M.plain(lines, 'EmendWithdrawn'))
  end
  local rows, spans, fenced = {}, syntax.spans(lines, 'markdown'), false
  for i, line in ipairs(lines) do
    local fence = line:find('^%s*```') ~= nil
    rows[i] = { text = line, spans = spans[i], background = (fenced or fence) and 'EmendCode' or nil }
    fenced = fenced ~= fence
  end
  return rows
end

function render.thinking(block)
  local action = { fold = block }
  local rows = { M.row({ { block.open and '▾ thinking' or '▸ thinking', 'EmendMuted' } }, action) }
  return vim.list_extend(rows, block.open and M.plain(text.lines(block.text), 'EmendMuted', '    ', action) or {})
end

local TAIL = 4 -- lines shown of a folded call that is running or has failed

local icons = {
  ok = { '✓', 'EmendOk' },
  passed = { '✓', 'EmendOk' },
  failed = { '✗', 'EmendError' },
  compared = { '·', 'EmendMuted' },
}

function render.call(block)
  local exit, action, outcome = block.exit, { fold = block }, block.outcome
  if outcome == 'ok' and exit and (exit.ended or (exit.code or 0) ~= 0) then
    outcome = 'failed'
  end
  local chunks = {
    { block.text == '' and '  ' or block.open and '▾ ' or '▸ ', 'EmendMuted' },
    outcome and (icons[outcome] or { '!', 'EmendWarning' }) or { '…', 'EmendBusy' },
    { ' ' .. text.line(block.title, not block.open and 100 or nil) },
  }
  local added, removed = 0, 0
  for _, hunk in ipairs(block.hunks or {}) do
    added, removed = added + hunk.added, removed + hunk.removed
  end
  vim.list_extend(chunks, M.counts(added, removed))
  local notes =
    { outcome and not icons[outcome] and (outcome == 'unknown' and 'outcome unknown' or outcome:gsub('_', ' ')) or nil }
  if exit then
    notes[#notes + 1] = exit.ended or (exit.code or 0) ~= 0 and 'exit ' .. exit.code or nil
    notes[#notes + 1] = (exit.sandbox == 'none' or exit.sandbox == 'host') and 'no sandbox' or nil
  end
  chunks[#chunks + 1] = #notes > 0 and { '  ' .. table.concat(notes, ', '), 'EmendMuted' } or nil
  local lines = {}
  if block.text ~= '' and block.open then
    lines = text.output(block.text)
  elseif block.text ~= '' and block.open == nil and (not outcome or outcome == 'failed') then
    lines = text.output(block.text:sub(-2000))
    lines = vim.list_slice(lines, math.max(#lines - TAIL + 1, 1))
  end
  return vim.list_extend({ M.row(chunks, action) }, M.plain(lines, 'EmendMuted', '    ', action))
end

function render.note(block)
  return M.plain(text.lines(block.text), block.group, '  ')
end

function render.phase(block)
  return { M.row({ { '── ' .. text.line(block.text) .. ' ──', 'EmendMuted' } }) }
end

function render.summary(block)
  local action = { fold = block }
  local rows = { M.row({ { block.open and '▾ report' or '▸ report', 'EmendMuted' } }, action) }
  return vim.list_extend(rows, block.open and M.plain(text.lines(block.text), 'EmendMuted', '  ', action) or {})
end

local compact = { call = true, thinking = true, note = true, phase = true, summary = true }

---@param transcript emend.Transcript
---@return emend.Row[]
function M.transcript(transcript)
  local rows, previous = {}, nil
  for _, block in ipairs(transcript.blocks) do
    if block.kind == 'call' or block.text:find('%S') then
      if previous and (block.kind == 'phase' or not (compact[previous] and compact[block.kind])) then
        rows[#rows + 1] = M.blank
      end
      block.rows, previous = block.rows or render[block.kind](block), block.kind
      vim.list_extend(rows, block.rows)
    end
  end
  return rows
end

return M
