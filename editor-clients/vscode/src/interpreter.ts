/** The interpreter that is selected in the Python extension, if that is installed. */

import type { PythonExtension } from "@vscode/python-extension";
import {
  type Disposable,
  EventEmitter,
  extensions,
  type LogOutputChannel,
  type Uri,
  workspace,
} from "vscode";
import { configuration } from "./settings";

const PYTHON_EXTENSION = "ms-python.python";

export class Interpreter implements Disposable {
  path?: string;
  private readonly changed = new EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private listener?: Disposable;
  private file?: Uri;

  constructor(private readonly output: LogOutputChannel) {}

  /** The interpreter in TreeCoder's own setting, or else the selected one. */
  get effectivePath(): string | undefined {
    return configuration().get<string>("python.interpreter") || this.path;
  }

  /** Looks up the selection for this file's folder, without waiting: that extension may be slow. */
  follow(file: Uri): void {
    this.file = file;
    this.refresh();
  }

  /** The selected interpreter, and then the others that the Python extension has found. */
  all(): string[] {
    const extension = extensions.getExtension<PythonExtension>(PYTHON_EXTENSION);
    const known =
      (workspace.isTrusted && extension?.isActive && extension.exports.environments.known) || [];
    return [this.path, ...known.map((it) => it.executable.uri?.fsPath)].flatMap((it) => it ?? []);
  }

  dispose(): void {
    this.listener?.dispose();
    this.changed.dispose();
  }

  private async refresh(): Promise<void> {
    const file = this.file;
    const extension = extensions.getExtension<PythonExtension>(PYTHON_EXTENSION);
    if (!extension || !workspace.isTrusted) return;
    try {
      const { environments } = await extension.activate();
      this.listener ??= environments.onDidChangeActiveEnvironmentPath(() => this.refresh());
      // The selection may be an environment's folder, or a bare "python".
      const selection = environments.getActiveEnvironmentPath(file);
      const path = (await environments.resolveEnvironment(selection))?.executable.uri?.fsPath;
      if (file !== this.file || path === this.path) return;
      this.path = path;
      this.changed.fire();
    } catch (error) {
      this.output.warn(`The Python extension named no interpreter: ${error}`);
    }
  }
}
