-- What the server is doing, and why it showed nothing: in the status line and in full.

local messages = require("treecoder.messages")
local options = require("treecoder.options")

local M = {
  ---The latest `treecoder/status`. See docs/protocol.md.
  current = { state = "idle", label = "idle", message = "No supported file has been opened." },
}

local progress ---@type string? The latest progress message of the running deep search.

---@alias treecoder.Phase "showing"|"searching"|"answered"

local phase ---@type treecoder.Phase? How far the request at the cursor is, if there is one.
local in_view ---@type table? The status of the suggestion in view, as `of_suggestion` gave it.

function M.changed()
  vim.cmd.redrawstatus({ bang = true })
  vim.api.nvim_exec_autocmds("User", { pattern = "TreeCoderStatus", modeline = false })
end

function M.set(status)
  local is_new_error = status.state == "error" and status.message ~= M.current.message
  M.current = status
  if status.state ~= "ready" then
    progress = nil
  end
  M.changed()
  if is_new_error then
    messages.say(status.message, vim.log.levels.WARN)
  end
end

---The status of the request that has just been answered, with the checks of one suggestion.
---@param text string
function M.of_suggestion(text)
  local suggestion = vim.iter(M.current.suggestions or {}):find(function(it)
    return it.text == text
  end)
  return vim.tbl_extend("force", M.current, { checks = suggestion and suggestion.checks or {} })
end

---@param new? treecoder.Phase
---@param shown? table The status of the suggestion in view.
function M.set_phase(new, shown)
  if new ~= phase or shown ~= in_view then
    phase, in_view = new, shown
    M.changed()
  end
end

function M.fail(message)
  M.set({ state = "error", label = "error", message = message })
end

---@param params lsp.ShowMessageParams
function M.on_message(_, params)
  -- Errors are shown as warnings, which do not interrupt the user.
  local is_problem = params.type <= vim.lsp.protocol.MessageType.Warning
  messages.say(params.message, is_problem and vim.log.levels.WARN or nil)
end

---A request's result is shown only while the cursor is where it was made, or its text in view.
local function label(buf)
  local status = M.current
  if status.state ~= "ready" then
    return status.label
  elseif progress then
    return progress
  elseif not options.is_enabled(buf) then
    return "off"
  elseif phase == "searching" then
    return "searching"
  end
  status = in_view or status
  if status.uri and not (phase and status.uri == vim.uri_from_bufnr(buf)) then
    return "ready"
  end
  local checks = table.concat(status.checks or {}, " ")
  return checks == "" and status.label or ("✓ %s · %s"):format(checks, status.label)
end

---@return string # In the format of 'statusline'. Empty in a buffer that is not served.
function M.line()
  local buf = vim.api.nvim_get_current_buf()
  local line = options.language(buf) and messages.shortened("TreeCoder " .. label(buf), 60) or ""
  return (line:gsub("%%", "%%%%"))
end

---@return string[] # All that the latest status says.
function M.details()
  local status = M.current
  -- Each note gets a line, so that none runs on from a command in the message.
  local rest = vim.iter(status.notes or {}):fold(status.message, function(message, note)
    return (message:gsub(vim.pesc(note), "", 1))
  end)
  local lines = { vim.trim(rest) }
  local function add(title, text)
    lines[#lines + 1] = text and text ~= "" and ("%s: %s"):format(title, text) or nil
  end
  add("Model", status.model)
  add("Last request", status.latencyMs and status.latencyMs .. " ms")
  for _, it in ipairs(status.suggestions or {}) do
    local checks = #it.checks > 0 and table.concat(it.checks, ", ") or "no check"
    add("Passed " .. checks, vim.inspect(it.text))
  end
  add("Checks that are on", table.concat(status.enabled or {}, ", "))
  for _, check in ipairs(status.unavailable or {}) do
    add(("The %s check did not run"):format(check.name), check.reason)
  end
  for _, it in ipairs(status.rejected or {}) do
    add(
      ("Rejected by %s"):format(it.constraint),
      ("%s (%s)"):format(vim.inspect(it.text), it.reason)
    )
  end
  for _, note in ipairs(status.notes or {}) do
    add("Note", note)
  end
  for _, message in ipairs(messages.cut) do
    add("Recent message", message ~= status.message and message)
  end
  add(
    "Off",
    not options.is_enabled(0) and "suggestions come only when asked. Run :TreeCoder toggle."
  )
  return lines
end

local function on_progress(event)
  local client, value = vim.lsp.get_client_by_id(event.data.client_id), event.data.params.value
  if not client or client.name ~= "treecoder" then
    return
  end
  progress = value.kind ~= "end" and (value.message or value.title) or nil
  messages.progress(progress and ("%s: %s (:TreeCoder cancel)"):format(value.title, progress))
  M.changed()
end

function M.watch(group)
  vim.api.nvim_create_autocmd("LspProgress", { group = group, callback = on_progress })
end

return M
