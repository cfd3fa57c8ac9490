-- Highlights for a piece of text on its own, so that an unclosed fence or string cannot spill into what follows.
local M = {}

---@class emend.Span
---@field from integer byte offset, from 0
---@field to integer exclusive
---@field group? string
---@field conceal? string

local LIMIT = 50000 -- bytes; longer text stays plain

---@param lines string[]
---@param language string
---@param spans emend.Span[][]
local function collect(lines, language, spans)
  local source = table.concat(lines, '\n') .. '\n'
  if #source > LIMIT then
    return
  end
  local parser = vim.treesitter.get_string_parser(source, language)
  parser:parse(true)
  parser:for_each_tree(function(tree, part)
    local query = vim.treesitter.query.get(part:lang(), 'highlights')
    if not query then
      return
    end
    for id, node, metadata in query:iter_captures(tree:root(), source) do
      local name = query.captures[id]
      local first, from, last, to = node:range()
      if not name:find('^_') and not name:find('spell$') then
        for row = first + 1, math.min(last + 1, #lines) do
          local span = {
            from = row == first + 1 and from or 0,
            to = row == last + 1 and to or #lines[row],
            group = ('@%s.%s'):format(name, part:lang()),
            conceal = metadata.conceal,
          }
          if span.to > span.from then
            table.insert(spans[row], span)
          end
        end
      end
    end
  end)
end

---Returns each line's spans, which are none if Neovim has no parser for the language.
---@param lines string[]
---@param language? string
---@return emend.Span[][]
function M.spans(lines, language)
  local spans = vim.tbl_map(function()
    return {}
  end, lines)
  if language then
    pcall(collect, lines, language, spans)
  end
  return spans
end

return M
