---@class emend.Config
---@field cmd? string[] the server's command line
---@field settings? table<string, any> Emend's settings, in camelCase
---@field root? fun(): string the folder to work in
---@field autostart? boolean start with the first file, so that a terminal's Emend sees unsaved text too
---@field width? integer of the panel, in columns
---@field side? 'left'|'right'

local M = {}

local defaults = {
  cmd = { 'emend', 'lsp' },
  settings = {},
  root = function()
    local cwd = vim.fn.getcwd()
    return vim.fs.root(cwd, '.git') or cwd
  end,
  autostart = true,
  width = 56,
  side = 'right',
}

M.options = defaults

---@param options? emend.Config
function M.set(options)
  for name, value in pairs(options or {}) do
    if defaults[name] == nil then
      error(('emend: there is no option %q. Settings such as the model go under `settings`.'):format(name), 0)
    end
    vim.validate('emend: ' .. name, value, type(defaults[name]))
  end
  M.options = vim.tbl_extend('force', defaults, options or {})
end

return M
