-- Drives Emend through nothing but Neovim's own LSP client.
local scenario, binary, script = arg[1], arg[2], arg[3]
local cmd = { binary, "lsp", "--provider", "script", "--script", script }
if scenario == "review" then
  table.insert(cmd, "--no-verify")
end

local function wait(what, done)
  assert(vim.wait(120000, done, 10), "timed out waiting for " .. what)
end

local function hunks()
  return vim.tbl_filter(function(d) return d.source == "emend" end, vim.diagnostic.get(0))
end

local function line(n)
  return vim.fn.getline(n)
end

local function choose(row, title, context)
  vim.api.nvim_win_set_cursor(0, { row, 0 })
  vim.lsp.buf.code_action({
    apply = true,
    context = context,
    filter = function(action) return action.title:find(title, 1, true) ~= nil end,
  })
end

vim.cmd.edit(scenario == "review" and "a.txt" or "calc.py")
local id = assert(vim.lsp.start({ name = "emend", cmd = cmd, root_dir = vim.fn.getcwd() }))
wait("the server", function() return #vim.lsp.get_clients({ bufnr = 0, id = id }) == 1 end)

if scenario == "review" then
  choose(1, 'run "shout"')
  wait("two hunks", function() return #hunks() == 2 end)
  vim.api.nvim_buf_set_lines(0, 0, 0, false, { "mine 😀" })
  wait("the terminal to see the typing", function()
    local diff = vim.system({ binary, "diff" }):wait().stdout
    return diff:find("+ONE", 1, true) and diff:find("+NINE", 1, true) and diff:find("mine", 1, true) ~= nil
  end)
  choose(3, "accept this hunk")
  wait("the accept", function() return line(3) == "ONE" and #hunks() == 1 end)
  choose(12, "reject this hunk")
  wait("the reject", function() return #hunks() == 0 end)
  assert(line(1) == "mine 😀" and line(4) == "1.5" and line(12) == "nine" and vim.bo.modified)
else
  local at = { line = 1, character = 4 }
  choose(2, "Fix with Emend", { diagnostics = { { range = { start = at, ["end"] = at }, message = "add subtracts" } } })
  wait("a verified hunk", function() return #hunks() == 1 and hunks()[1].message:find("checks passed") ~= nil end)
  choose(2, "accept this hunk")
  wait("the accept", function() return line(2) == "    return a + b" and #hunks() == 0 end)
end
print("scenario complete")
