local M = {}

---Changes the defaults. The plugin works without it.
---@param options? emend.Config
function M.setup(options)
  require('emend.config').set(options)
end

---A few words for a status line, or '' when there is nothing to say. It holds no text from a model or a file.
---@return string
function M.status()
  local ws = require('emend.workspace').find()
  local words = ws and require('emend.status').words(ws) or ''
  return words ~= '' and 'Emend: ' .. words or ''
end

return M
