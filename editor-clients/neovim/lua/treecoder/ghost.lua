-- Ghost text, drawn by `vim.lsp.inline_completion`.
--
-- That module has no public way to give it items or to read the one in view, so this file, and
-- no other, reaches into it.

---@class treecoder.Item
---@field text string
---@field command? lsp.Command
---@field source lsp.InlineCompletionItem As the server sent it.

local M = {}

local function completor_of(buf)
  return require("vim.lsp._capability").all.inline_completion.active[buf]
end

---@param cursor treecoder.Cursor
---@return lsp.Position # A byte column of the cursor's line.
local function position(cursor, col, encoding)
  local line = vim.api.nvim_buf_get_lines(cursor.buf, cursor.row, cursor.row + 1, true)[1]
  return { line = cursor.row, character = vim.str_utfindex(line, encoding, col) }
end

---@param item treecoder.Item
---@param cursor treecoder.Cursor
local function to_lsp(item, cursor, encoding)
  -- Neovim takes a match with the rest of the line for typed text, unless that rest is replaced.
  local rest = item.text:byte() == cursor.after:byte() and cursor.after:match("^[^\n]*") or ""
  local range = {
    start = position(cursor, cursor.col, encoding),
    ["end"] = position(cursor, cursor.col + #rest, encoding),
  }
  return { insertText = item.text .. rest, range = range, command = item.command }
end

---@param client vim.lsp.Client
---@param cursor treecoder.Cursor
---@param items treecoder.Item[]
---@param index integer The one to draw.
function M.show(client, cursor, items, index)
  local completor = completor_of(cursor.buf)
  local state = completor and completor.client_state[client.id]
  if not state then
    return
  end
  state.items = vim.tbl_map(function(item)
    return to_lsp(item, cursor, client.offset_encoding)
  end, items)
  -- The items of other servers are counted too, in the order of the clients' ids.
  for id, other in pairs(completor.client_state) do
    index = index + (id < client.id and #(other.items or {}) or 0)
  end
  completor:select(index, index > 1)
end

---@param client vim.lsp.Client
function M.hide(client, buf)
  local completor = completor_of(buf)
  if completor and completor.client_state[client.id] then
    completor.client_state[client.id].items = nil
    if completor.current and completor.current.client_id == client.id then
      completor.current = nil
      completor:hide()
    end
  end
end

---@param client vim.lsp.Client
---@return integer? # Which of the client's items is in view.
function M.index(client, buf)
  local completor = completor_of(buf)
  local current = completor and completor.current
  if current and current.client_id == client.id then
    local _, item = completor:get_item(current._index)
    return (
      vim.iter(ipairs(completor.client_state[client.id].items)):find(function(_, it)
        return it == item
      end)
    )
  end
end

return M
