/** What pip's output means to a user. */

import { PythonFailed } from "./run-python";

const NO_WHEEL = /no matching distributions? (?:found for|available for .*:)\s+([\w.-]+)/i;
const BYTES = { bytes: 1, kB: 1e3, MB: 1e6, GB: 1e9 };

/** Follows pip's output over a whole install, and says in a few words where it stands. */
export class PipProgress {
  private file = "";
  private fileBytes = 0;
  private earlierBytes = 0;

  /** The message for a line, if that line is news. */
  read(line: string): string | undefined {
    const file = /^\s*Downloading (?:\S*\/)?([^\s/]+?)-\d\S*(?: \(([\d.]+) (\w+)\))?/.exec(line);
    const bytes = /^Progress (\d+) of (\d+)/.exec(line);
    const source = /^\s*Building wheel for (\S+)/.exec(line);
    const packages = /^Installing collected packages: (.*)/.exec(line)?.[1]?.split(", ");
    if (file) {
      this.earlierBytes += this.fileBytes;
      this.file = file[1] ?? "";
      this.fileBytes = Number(file[2] ?? 0) * (BYTES[file[3] as keyof typeof BYTES] ?? 0);
    }
    if (bytes) {
      const megabytes = Math.round((this.earlierBytes + Number(bytes[1])) / BYTES.MB);
      return `Downloading ${this.file} (${megabytes} MB in all so far)`;
    }
    if (source) return `Compiling ${source[1]}, which can take ten minutes`;
    if (packages)
      return `Unpacking ${packages.length > 1 ? `${packages.length} packages` : packages}`;
    return undefined;
  }
}

/** If pip failed for want of a wheel, what it lacked. An index that is out of reach looks alike. */
export function missingWheel(error: unknown): string | undefined {
  if (!(error instanceof PythonFailed) || unreachableIndex(error)) return undefined;
  const said = error.printed.join("\n");
  const missing = NO_WHEEL.exec(said)?.[1];
  if (missing === "pip") return undefined; // Its wheel suits every Python, so the index is at fault.
  return missing ?? (/ResolutionImpossible/.test(said) ? "some packages" : undefined);
}

export function unreachableIndex(error: unknown): boolean {
  return error instanceof PythonFailed && error.printed.some((it) => /Retrying.*total=0/.test(it));
}
