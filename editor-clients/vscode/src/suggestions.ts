/** What stands between the server's suggestions and the screen: the toggle, and VS Code's own rules. */

import { EventEmitter, type Memento, type TextDocument, workspace } from "vscode";
import type { Middleware } from "vscode-languageclient/node";

const PAUSED = "paused";

export class Suggestions {
  private readonly changed = new EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private isUnderList = false;

  constructor(private readonly memory: Memento) {}

  get isPaused(): boolean {
    return this.memory.get(PAUSED, false);
  }

  async toggle(): Promise<void> {
    await this.memory.update(PAUSED, !this.isPaused);
    this.changed.fire();
  }

  readonly provide: Middleware["provideInlineCompletionItems"] = async (
    document,
    position,
    context,
    token,
    next,
  ) => {
    if (this.isPaused) return [];
    const answer = await next(document, position, context, token);
    if (token.isCancellationRequested) return [];
    const items = Array.isArray(answer) ? answer : (answer?.items ?? []);

    // While the suggest list is open, VS Code draws only what extends the selected entry.
    const selected = context.selectedCompletionInfo;
    const typed = selected && document.getText(selected.range.with({ end: position }));
    const visible = items.filter(
      (it) => !selected || `${typed}${it.insertText}`.startsWith(selected.text),
    );
    this.isUnderList = items.length > 0 && visible.length === 0;
    this.changed.fire();
    return items;
  };

  /** Why no ghost text can be seen, where the server cannot know. */
  obstacle(document: TextDocument): { label: string; message: string } | undefined {
    if (this.isPaused) {
      return { label: "off", message: 'To resume, run "TreeCoder: Toggle Suggestions".' };
    }
    if (!workspace.getConfiguration("editor", document).get("inlineSuggest.enabled")) {
      return { label: "manual", message: "VS Code's editor.inlineSuggest.enabled is off." };
    }
    if (this.isUnderList) {
      return { label: "hidden by the list", message: "Press Escape to close the suggest list." };
    }
    return undefined;
  }
}
