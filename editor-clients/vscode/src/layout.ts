/** Where Python environments and their programs lie, on each system. */

import { posix, win32 } from "node:path";

export class Layout {
  private readonly isWindows: boolean;
  private readonly path: typeof posix;

  constructor(platform = process.platform) {
    this.isWindows = platform === "win32";
    this.path = this.isWindows ? win32 : posix;
  }

  /**
   * The start of a private environment's path, to which `mkdtemp` adds six characters.
   *
   * On Windows a path ends at 259 characters, and torch's longest needs 190 of them, so the
   * extension's storage is too deep. The Microsoft Store's Python also hides its writes to AppData.
   */
  environmentPrefix(storage: string, home: string): string {
    return this.path.join(this.isWindows ? this.path.join(home, ".treecoder") : storage, "server-");
  }

  program(environment: string, name: string): string {
    return this.path.join(environment, this.isWindows ? "Scripts" : "bin", name);
  }

  /** Where an interpreter's pip may put a program. On Windows, conda's lies above Scripts. */
  programsOf(interpreter: string, name: string): string[] {
    const folder = this.path.dirname(interpreter);
    return [this.path.join(folder, name), ...(this.isWindows ? [this.program(folder, name)] : [])];
  }
}
