/** Asks for the status when it may have gone stale, so that it does not wait for the next key. */

import { Disposable, window, workspace } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { REFRESH } from "./protocol";

export function refresh(client: LanguageClient): void {
  client.sendNotification(REFRESH, {}).catch(() => {}); // The client logs a failure.
}

/** Refreshes when a settings file changes, and when the user comes back from another program. */
export function refreshOnChanges(client: LanguageClient): Disposable {
  const files = workspace.createFileSystemWatcher("**/{treecoder,pyproject}.toml");
  const events = [files.onDidCreate, files.onDidChange, files.onDidDelete];
  let wasFocused = window.state.focused;
  return Disposable.from(
    files,
    ...events.map((event) => event(() => refresh(client))),
    window.onDidChangeWindowState(({ focused }) => {
      if (focused && !wasFocused) refresh(client);
      wasFocused = focused;
    }),
  );
}
