/** One run of Python, for the installer. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { LogOutputChannel } from "vscode";

export interface RunOptions {
  cwd: string;
  signal: AbortSignal;
  output: Pick<LogOutputChannel, "info" | "warn">;
  onLine?(line: string): void;
}

/** Its message is the last error line, with any hint that pip adds. */
export class PythonFailed extends Error {
  constructor(
    python: string,
    readonly printed: string[],
  ) {
    const last = (pattern: RegExp) => printed.filter((it) => pattern.test(it)).slice(-1);
    const said = [...last(/^error/i), ...last(/^hint/i)].map((it) => it.replace(/\.?$/, "."));
    super(said.join(" ") || `${python} failed.`);
  }
}

/** Runs Python and logs its output, less the byte counts of downloads. Gives the lines printed. */
export async function runPython(
  python: string,
  args: string[],
  { cwd, signal, output, onLine }: RunOptions,
): Promise<string[]> {
  output.info([python, ...args].join(" "));
  const child = spawn(python, ["-I", "-X", "utf8", ...args], {
    cwd,
    signal,
    stdio: ["ignore", "pipe", "pipe"],
    windowsHide: true,
  });
  const [stdout, stderr]: [string[], string[]] = [[], []];
  createInterface(child.stdout).on("line", (line) => {
    if (!line.startsWith("Progress ")) output.info(line);
    stdout.push(line);
    onLine?.(line);
  });
  createInterface(child.stderr).on("line", (line) => {
    output.warn(line);
    stderr.push(line);
  });
  const [status] = await once(child, "close");
  if (status !== 0) throw new PythonFailed(python, [...stdout, ...stderr]);
  return stdout;
}
