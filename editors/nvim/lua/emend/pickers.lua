-- Choices made through vim.ui, so that the user's own picker serves.
local dialog = require('emend.dialog')
local pace = require('emend.pace')
local panel = require('emend.panel')
local text = require('emend.text')

local M = {}

---@param prompt string
---@param items any[]
---@param label fun(item: any): string
---@param chosen fun(item: any)
local function pick(prompt, items, label, chosen)
  dialog.select(text.line(prompt), vim.tbl_map(label, items), function(index)
    if index then
      chosen(items[index])
    end
  end)
end

---@param ws emend.Workspace
function M.sessions(ws)
  ws:request('sessions', {}, function(sessions)
    if #(sessions or {}) == 0 then
      text.notify('there are no sessions in this folder yet')
      return
    end
    pick('Emend sessions', sessions, function(session)
      local parts =
        { text.line(session.title, 50), session.holder and 'running in ' .. session.holder or session.status }
      parts[3] = session.pending > 0 and text.count(session.pending, 'hunk') or nil
      parts[#parts + 1] = session.id
      return (session.id == ws.session and '● ' or '') .. table.concat(parts, ' · ')
    end, function(session)
      ws.choice = {}
      ws:show(session.id)
      panel.open(ws)
    end)
  end)
end

---@param ws emend.Workspace
function M.model(ws)
  ws:request('models', {}, function(models)
    -- One model stands for each provider with no key, or Neovim's own list would run to several screens.
    local ready, rest, listed = {}, {}, {}
    for _, model in ipairs(models) do
      if model.ready or not listed[model.provider] then
        table.insert(model.ready and ready or rest, model)
      end
      listed[model.provider] = true
    end
    pick('Model', vim.list_extend(ready, rest), function(model)
      return ('%s · %s%s'):format(model.model, model.provider, model.ready and '' or ' (no key)')
    end, function(model)
      local picked = { provider = model.provider, model = model.model, reasoning = 'default' }
      ws.choice = vim.tbl_extend('force', ws.choice, picked)
      ws:changed()
      if #(model.levels or {}) > 0 then
        pick('Reasoning', vim.list_extend({ 'default' }, model.levels), tostring, function(level)
          ws.choice.reasoning = level
        end)
      end
    end)
  end)
end

---@param ws emend.Workspace
function M.hunks(ws)
  local hunks = ws:undecided()
  if #hunks == 0 then
    text.notify('there is nothing to review')
    return
  end
  pick('Emend hunks', hunks, function(hunk)
    local kind = hunk.state == 'conflict' and 'conflict' or hunk.kind
    kind = hunk.label and ('%s · %s'):format(kind, hunk.evidence) or kind
    kind = hunk.owner and ('%s · %s'):format(hunk.owner, kind) or kind
    return ('%s:%d · %s · %s'):format(hunk.path, hunk.line, kind, text.line(hunk.new[1] or hunk.old[1], 60))
  end, function(hunk)
    require('emend.review').visit(ws, hunk)
  end)
end

---Shows the waiting question in the panel, where none of it is cut off, and offers its answers.
---@param ws emend.Workspace
---@param answer? string
---@param reason? string
function M.answer(ws, answer, reason)
  if answer and not pace.allows() then
    return
  end
  local question = require('emend.footer').question(ws) or ws.state.questions[1]
  if not question then
    text.notify('no question is waiting')
    return
  end
  local seen = panel.shows(ws) and (panel.question(answer) or {}).id == question.id
  local refuses = answer == 'deny' or answer == 'stop'
  local own = question.kind == 'user' -- the model's, to which an approval's yes means nothing
  if answer and own and not require('emend.footer').answer_keys[answer] then
    ws:request('steer', { session = question.session, text = answer .. ' ' .. (reason or '') })
    return
  elseif answer and (seen and not own or refuses) then
    require('emend.task').answer(ws, question, answer, reason)
    return
  end
  ws:show(question.session)
  panel.open(ws)
  local labels = vim.tbl_map(function(option)
    return option.label
  end, question.options)
  dialog.decide(text.line(question.question), labels, function(index)
    if index then
      require('emend.task').answer(ws, question, question.options[index].answer)
    end
  end)
end

return M
