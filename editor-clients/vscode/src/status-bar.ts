/** The status bar item: what the server is doing, and why nothing was shown. */

import { commands, type Disposable, StatusBarAlignment, ThemeColor, Uri, window } from "vscode";
import { isServed } from "./documents";
import type { Interpreter } from "./interpreter";
import type { Status } from "./protocol";
import type { Toggle } from "./toggle";

const ICONS = { loading: "$(loading~spin)", ready: "$(list-tree)", error: "$(error)" };

export class StatusBar implements Disposable {
  status: Status = {
    state: "loading",
    label: "starting",
    message: "TreeCoder starts when you open a Python, SQL or Rust file.",
  };
  /** The tooltip's text. */
  details = this.status.message;
  private readonly item = window.createStatusBarItem("status", StatusBarAlignment.Right);

  constructor(
    private readonly toggle: Toggle,
    private readonly interpreter: Interpreter,
  ) {
    this.item.name = "TreeCoder";
    this.item.command = "treecoder.menu";
  }

  show(status: Status): void {
    this.status = status;
    this.draw();
  }

  draw(): void {
    const document = window.activeTextEditor?.document;
    const serves = document !== undefined && isServed(document);
    commands.executeCommand("setContext", "treecoder.serves", serves);
    if (!serves) {
      this.details = details(this.status);
      this.item.hide();
      return;
    }
    const disabledReason = this.status.state === "ready" && this.toggle.disabledReason(document);
    const status = { ...statusFor(document.uri, this.status), ...disabledReason };
    const best = disabledReason ? undefined : status.suggestions?.[0];
    const icon =
      status.state === "ready" && status.notes?.length ? "$(warning)" : ICONS[status.state];
    const suffix = best ? ` · ${best.checks.join(", ") || "unchecked"}` : "";
    this.item.text = `${icon} TreeCoder: ${status.label}${suffix}`;
    this.details = details(
      status,
      document.languageId === "python" && this.interpreter.effectivePath,
    );
    this.item.tooltip = this.details;
    this.item.backgroundColor =
      status.state === "error" ? new ThemeColor("statusBarItem.errorBackground") : undefined;
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}

/** The status to show for a document, leaving out the outcome of a request in another file. */
function statusFor(document: Uri, status: Status): Status {
  const { state, uri, model, notes } = status;
  const isElsewhere = state === "ready" && uri && Uri.parse(uri).toString() !== document.toString();
  return isElsewhere ? { state, label: "ready", message: "Ready.", model, notes } : status;
}

/** The tooltip. It is plain text, since messages quote code. */
function details(status: Status, python?: string | false): string {
  const {
    message,
    model,
    latencyMs,
    enabled,
    suggestions = [],
    notes = [],
    unavailable = [],
    rejected = [],
  } = status;
  const lines = [
    // Each note gets a line, so that none runs on from a command in the message.
    notes.reduce((rest, note) => rest.replace(note, ""), message).trim(),
    ...notes,
    ...unavailable
      .filter((it) => !message.includes(it.reason))
      .map((it) => `The ${it.name} check did not run: ${it.reason}`),
    // Each of them, since VS Code does not tell an extension which alternative is in view.
    ...suggestions.map((it) => `Passed ${it.checks.join(", ") || "no check"}: ${it.text.trim()}`),
    ...rejected
      .slice(0, 3)
      .map((it) => `Failed ${it.constraint}: ${it.text.trim()} (${it.reason})`),
    enabled && `Checks that are on: ${enabled.join(", ") || "none"}`,
    latencyMs !== undefined && `Last request: ${latencyMs} ms`,
    python && `Python: ${python}`,
    model && !message.includes(model) && `Model: ${model}`,
  ];
  return lines.filter(Boolean).join("\n");
}
