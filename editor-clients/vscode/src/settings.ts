/** The settings that the user made in VS Code. Defaults are never sent: they would hide treecoder.toml. */

import { type WorkspaceConfiguration, workspace } from "vscode";
import { settings as keys } from "./server.json";

export const SECTION = "treecoder";

export type Settings = Record<string, unknown>;

export function configuration(): WorkspaceConfiguration {
  return workspace.getConfiguration(SECTION);
}

export function userSettings(): Settings {
  const settings: Settings = {};
  for (const key of keys) {
    const { globalValue, workspaceValue } = configuration().inspect(key) ?? {};
    const values = [globalValue, workspaceValue].filter((it) => it !== undefined);
    // VS Code lets a workspace's list replace the user's, which must not uncover their secrets.
    if (values.length > 0) settings[key] = key === "exclude" ? values.flat() : values.at(-1);
    if (key === "model" && workspaceValue !== undefined) settings.modelFromWorkspace = true;
  }
  return settings;
}

/** What the server says of an untrusted folder. Its own advice needs `treecoder` on PATH. */
export function trustVariables(): Record<string, string> {
  const remedy = workspace.workspaceFolders?.length
    ? 'Run "Workspaces: Manage Workspace Trust", and trust the workspace.'
    : 'Run "File: Open Folder", and trust the folder.';
  return { TREECODER_TRUST_REMEDY: remedy };
}

/** The open folder, if trusted. A window with no folder has none, though VS Code trusts it. */
export function trustedFolder(): string | undefined {
  return workspace.isTrusted ? workspace.workspaceFolders?.[0]?.uri.fsPath : undefined;
}
