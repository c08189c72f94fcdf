/** The Pythons on this machine that the server could be installed with. */

import { execFile } from "node:child_process";
import { readdir } from "node:fs/promises";
import { delimiter, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { type RunOptions, runPython } from "./run-python";
import server from "./server.json";

const NAME = /^python(3(\.\d+)?)?(\.exe)?$/i;
/** Fails in a Python that is too old or cannot make an environment. The rest decides its wheels. */
const PROBE = `import ensurepip, sys, sysconfig
assert sys.version_info >= (${server.python.replace(".", ", ")}), "too old"
print("Python %d.%d%s" % (*sys.version_info[:2], "t" * ("free-threading" in sys.version)), end=" ")
print("(%s, %s)" % (sys.implementation.name, sysconfig.get_platform()))`.replaceAll("\n", "; ");

export interface Python {
  path: string;
  /** Such as "Python 3.13 (cpython, win-amd64)". Two with one name get the same wheels. */
  name: string;
}

/** One Python of each name: the `preferred` ones first, then those on PATH and in the registry. */
export async function* usablePythons(
  preferred: string[],
  options: RunOptions,
): AsyncGenerator<Python> {
  const names = new Set<string>();
  for (const path of new Set([...preferred, ...(await onPath()), ...(await registered())])) {
    const printed = await runPython(path, ["-c", PROBE], options).catch(() => []);
    options.signal.throwIfAborted();
    const name = printed.at(-1);
    if (name && !names.has(name)) {
      names.add(name);
      yield { path, name };
    }
  }
}

/** In the order of PATH. Within a folder, the default comes first, and then the newest. */
async function onPath(): Promise<string[]> {
  const rank = (name: string) => Number(NAME.exec(name)?.[2]?.slice(1) ?? 1000);
  const folders = (process.env.PATH ?? "").split(delimiter).filter((it) => isAbsolute(it));
  const listings = folders.map(async (folder) =>
    (await readdir(folder).catch(() => []))
      .filter((name) => NAME.test(name))
      .sort((a, b) => rank(b) - rank(a))
      .map((name) => join(folder, name)),
  );
  return (await Promise.all(listings)).flat();
}

/** Those that Windows' launcher lists, since python.org's installer leaves them off PATH. */
async function registered(): Promise<string[]> {
  if (process.platform !== "win32") return [];
  const options = { cwd: process.env.SystemRoot, windowsHide: true };
  const listed = await promisify(execFile)("py", ["-0p"], options).catch(() => ({ stdout: "" }));
  return listed.stdout.match(/[a-z]:\\.*\.exe/gi) ?? [];
}
