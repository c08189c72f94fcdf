-- The suggestions on offer. They stand only while all that has happened since they were asked
-- for is typing along them, so that what is in view can always be accepted as it is.

local ghost = require("treecoder.ghost")
local options = require("treecoder.options")
local place = require("treecoder.place")

local METHOD = "textDocument/inlineCompletion"
local TRIGGER = vim.lsp.protocol.InlineCompletionTriggerKind

---@class treecoder.Offer
---@field client vim.lsp.Client
---@field place treecoder.Place Where it was asked for.
---@field items lsp.InlineCompletionItem[] Best first. None until the server answers.
---@field standing treecoder.Item[] What is left to type of each item that still fits.
---@field awaits_import? boolean

local M = {}

local offer ---@type treecoder.Offer?
local decided ---@type treecoder.Place? Where the user has just asked or dismissed by hand.

local function withdraw()
  if offer then
    ghost.hide(offer.client, offer.place.buf)
    offer = nil
  end
end

---@return treecoder.Item?
local function in_view()
  return offer and offer.standing[ghost.index(offer.client, offer.place.buf)]
end

---Bring the ghost text in line with the buffer.
local function follow()
  local here = (offer or decided) and place.here()
  decided = decided and place.typed(decided, here) == "" and decided or nil
  local typed = offer and place.typed(offer.place, here)
  if not typed then
    return withdraw()
  end
  local chosen, index = (in_view() or {}).source, 1
  offer.standing = {}
  for _, item in ipairs(offer.items) do
    if #item.insertText > #typed and vim.startswith(item.insertText, typed) then
      local rest = item.insertText:sub(#typed + 1)
      table.insert(offer.standing, { text = rest, command = item.command, source = item })
      index = item == chosen and #offer.standing or index
    elseif item == chosen and item.insertText == typed then
      return withdraw()
    end
  end
  if #offer.standing == 0 then
    return ghost.hide(offer.client, here.buf)
  end
  ghost.show(offer.client, here, offer.standing, index)
end

---@return treecoder.Item?
function M.current()
  follow()
  return in_view()
end

---@return string?
function M.text()
  return (M.current() or {}).text
end

local function attached_client()
  return vim.lsp.get_clients({ name = "treecoder", bufnr = 0 })[1]
end

local function request(trigger)
  local client, here = attached_client(), place.here()
  if not client or not here then
    return
  end
  withdraw()
  local asked = { client = client, place = here, items = {}, standing = {} }
  offer = asked
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  params.context = { triggerKind = trigger }
  vim.lsp.client.request(client, METHOD, params, function(_, result)
    asked.items = result and result.items or {}
    follow()
  end, here.buf)
end

---Ask by hand, which works where suggestions are switched off.
function M.ask()
  decided = place.here()
  request(TRIGGER.Invoked)
end

function M.dismiss()
  decided = place.here()
  withdraw()
end

---Ask as typing does, unless a suggestion still stands.
function M.request()
  if not M.current() and not decided and options.is_enabled(0) then
    request(TRIGGER.Automatic)
  end
end

---Neovim decides when to ask, but would show any answer however late, so we do the asking.
---@param client vim.lsp.Client
function M.intercept(client)
  function client:request(method, ...)
    if method ~= METHOD then
      return vim.lsp.client.request(self, method, ...)
    end
    M.request()
    return true
  end
end

function M.next()
  follow()
  vim.lsp.inline_completion.select({ count = 1 })
end

function M.previous()
  follow()
  vim.lsp.inline_completion.select({ count = -1 })
end

---Have the server add an item's import.
function M.import(command)
  attached_client():exec_cmd(command)
  if offer then
    offer.awaits_import = true
  end
end

---The rest of a suggestion outlives the arrival of its own import, but no other edit.
function M.around_edit(edit)
  local item = M.current()
  edit()
  if item and offer and offer.awaits_import then
    offer.place, offer.awaits_import = place.here(), false
    offer.items = { { insertText = item.text, command = item.command } }
  end
  follow()
end

function M.watch(group)
  -- ModeChanged, since CTRL-C leaves Insert mode with no InsertLeave.
  vim.api.nvim_create_autocmd(
    { "CursorMovedI", "TextChangedI", "TextChangedP", "ModeChanged", "BufEnter" },
    { group = group, callback = follow }
  )
end

return M
