/** Tells the server where the cursor rests after a jump, so that it can read that place's prompt. */

import { Disposable, window, workspace } from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { isServed } from "./documents";
import { CURSOR } from "./protocol";
import { refresh } from "./refresh";
import type { Suggestions } from "./suggestions";
import type { Toggle } from "./toggle";

const REST_MS = 300;
/** A move this soon after an edit is the edit's own. VS Code reports both as keyboard moves. */
const EDIT_MS = 50;

/** Reports the cursor now, and after each jump until the result is disposed of. */
export function reportJumps(
  client: LanguageClient,
  toggle: Toggle,
  suggestions: Suggestions,
): Disposable {
  let timer: NodeJS.Timeout | undefined;
  let editedAtMs = -Infinity;

  const send = () => {
    const editor = window.activeTextEditor;
    if (!editor || !isServed(editor.document) || toggle.disabledReason(editor.document)) return;
    const { document, selection } = editor;
    const params = client.code2ProtocolConverter.asTextDocumentPositionParams(
      document,
      selection.active,
    );
    client.sendNotification(CURSOR, params).catch(() => {}); // The client logs a failure.
    if (!suggestions.wasAskedAtCursor) refresh(client); // Its status was for another place.
  };
  const sendAtRest = () => {
    clearTimeout(timer);
    timer = setTimeout(send, REST_MS);
  };

  sendAtRest();
  return Disposable.from(
    window.onDidChangeActiveTextEditor(sendAtRest),
    window.onDidChangeTextEditorSelection(({ textEditor }) => {
      const isJump = performance.now() - editedAtMs > EDIT_MS;
      if (isJump && textEditor === window.activeTextEditor) sendAtRest();
    }),
    workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (document !== window.activeTextEditor?.document || contentChanges.length === 0) return;
      editedAtMs = performance.now();
      clearTimeout(timer);
    }),
    new Disposable(() => clearTimeout(timer)),
  );
}
