-- Neovim's plug-in managers look only at a repository's root. This leads them to the plug-in.

local repository = vim.fs.dirname(vim.fs.dirname(debug.getinfo(1, "S").source:sub(2)))
local plugin = repository .. "/editor-clients/neovim"

vim.opt.runtimepath:append(plugin)
return dofile(plugin .. "/lua/treecoder/init.lua")
