/** Requests for ghost text, and asking again where VS Code would not. */

import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import {
  type Command,
  commands,
  type Disposable,
  InlineCompletionTriggerKind,
  languages,
  type Position,
  type TextDocument,
  Uri,
  window,
} from "vscode";
import type { Middleware } from "vscode-languageclient/node";
import { selector } from "./documents";
import type { Place } from "./protocol";
import type { Toggle } from "./toggle";

type Provide = NonNullable<Middleware["provideInlineCompletionItems"]>;

const AFTER_ACCEPT = "treecoder.afterAccept";
/** How long VS Code gets to ask by itself after an accept. */
const OWN_REQUEST_MS = 50;

export class Suggestions implements Disposable {
  /** The latest request. It is not empty if cancelled, since Escape cancels it. */
  private latest?: { place: Place; isEmpty: Promise<boolean> };
  private isAskingAgain = false;
  private emptyProvider?: Disposable;
  private readonly command = commands.registerCommand(AFTER_ACCEPT, this.afterAccept, this);

  constructor(private readonly toggle: Toggle) {}

  get wasAskedAtCursor(): boolean {
    return this.latest !== undefined && isDeepStrictEqual(this.latest.place, cursorPlace());
  }

  /** The middleware that every request passes. */
  readonly provide: Provide = async (document, position, context, token, next) => {
    if (this.toggle.isOff) return [];
    let { triggerKind } = context;
    if (this.isAskingAgain && triggerKind === InlineCompletionTriggerKind.Invoke) {
      triggerKind = InlineCompletionTriggerKind.Automatic;
      this.isAskingAgain = false;
      this.expireCache(); // Or this answer would also serve for the user's own request here.
    }
    const answer = Promise.resolve(
      next(document, position, { ...context, triggerKind }, token),
    ).then((list) => (Array.isArray(list) ? list : (list?.items ?? [])));
    const isEmpty = answer.then(
      (items) => items.length === 0 && !token.isCancellationRequested,
      () => false,
    );
    this.latest = { place: placeOf(document, position), isEmpty };
    const items = await answer;
    for (const item of items) {
      item.command = { title: "", command: AFTER_ACCEPT, arguments: [item.command] };
    }
    return items;
  };

  /** The server has found a suggestion for a request that it had answered with nothing. */
  async onReady({ uri, version, position }: Place): Promise<void> {
    const place = { uri: Uri.parse(uri).toString(), version, position };
    const latest = this.latest;
    // After an empty answer there is no ghost text, and the user has dismissed none.
    if (!isDeepStrictEqual(latest?.place, place) || !(await latest?.isEmpty)) return;
    if (latest === this.latest && isDeepStrictEqual(cursorPlace(), place)) await this.askAgain();
  }

  /** A slower checker has found a fault in the suggestion that is in view. */
  async onWithdrawn({ uri, version, position }: Place): Promise<void> {
    const place = { uri: Uri.parse(uri).toString(), version, position };
    if (!isDeepStrictEqual(cursorPlace(), place)) return;
    await commands.executeCommand("editor.action.inlineSuggest.hide");
    await this.askAgain();
  }

  dispose(): void {
    this.command.dispose();
    this.emptyProvider?.dispose();
  }

  /** Adds the import, and asks for more: VS Code does so after Tab, but not after a last word. */
  private async afterAccept(addImport?: Command): Promise<void> {
    if (addImport) await commands.executeCommand(addImport.command, ...(addImport.arguments ?? []));
    const place = cursorPlace();
    await sleep(OWN_REQUEST_MS);
    const isUnasked = place && !isDeepStrictEqual(this.latest?.place, place);
    if (isUnasked && isDeepStrictEqual(cursorPlace(), place)) this.askAgain();
  }

  /** An extension can only start a request by hand, so `provide` makes it an automatic one. */
  private async askAgain(): Promise<void> {
    const document = window.activeTextEditor?.document;
    if (!document || !window.state.focused || this.toggle.disabledReason(document)) return;
    this.expireCache();
    this.isAskingAgain = true;
    try {
      await commands.executeCommand("editor.action.inlineSuggest.trigger");
    } finally {
      this.isAskingAgain = false;
    }
  }

  /** VS Code reuses its answer for a place, even an empty one, until there is a new provider. */
  private expireCache(): void {
    this.emptyProvider?.dispose();
    this.emptyProvider = languages.registerInlineCompletionItemProvider(selector(), {
      provideInlineCompletionItems: () => [],
    });
  }
}

function placeOf(document: TextDocument, { line, character }: Position): Place {
  return { uri: document.uri.toString(), version: document.version, position: { line, character } };
}

function cursorPlace(): Place | undefined {
  const editor = window.activeTextEditor;
  return editor?.selection.isEmpty ? placeOf(editor.document, editor.selection.active) : undefined;
}
