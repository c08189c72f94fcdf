/** A Python environment of the extension's own, with the wheel that the extension ships. */

import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { ExtensionContext, LogOutputChannel } from "vscode";
import type { Build } from "./builds";
import type { Interpreter } from "./interpreter";
import { Layout } from "./layout";
import { missingWheel, PipProgress, unreachableIndex } from "./pip";
import { type Python, usablePythons } from "./pythons";
import { type RunOptions, runPython } from "./run-python";
import server from "./server.json";

const LAYOUT = new Layout();
/** Where a wheel is missing, pip must fail and not compile. llama-cpp-python never has one. */
const WHEELS_ONLY = ["--only-binary=:all:", "--no-binary=llama-cpp-python"];
/** Only named as advice, when no Python on the machine has the wheels. */
const KNOWN_GOOD_PYTHON = "3.13";

export interface InstallProgress {
  signal: AbortSignal;
  report(message: string): void;
}

export class PrivateEnvironment {
  /** The folder that holds the environment. */
  readonly home: string;
  private readonly prefix: string;
  /** The file that names the environment. Written last, so a failed install keeps the old one. */
  private readonly manifest: string;

  constructor(
    private readonly context: ExtensionContext,
    private readonly interpreter: Interpreter,
    private readonly output: LogOutputChannel,
  ) {
    const storage = context.globalStorageUri.fsPath;
    this.prefix = LAYOUT.environmentPrefix(storage, homedir());
    this.home = dirname(this.prefix);
    this.manifest = join(storage, "installed.json");
  }

  /** The installed server, unless another version of the extension installed it. */
  async program(): Promise<string | undefined> {
    const installed = await this.installed();
    return installed?.wheel === server.wheel
      ? LAYOUT.program(installed.folder, "treecoder")
      : undefined;
  }

  /** Installs with the first Python for which pip finds every wheel. */
  async install(build: Build, { signal, report }: InstallProgress): Promise<void> {
    for (const it of [this.home, dirname(this.manifest)]) await mkdir(it, { recursive: true });
    const options = { cwd: this.home, signal, output: this.output };
    const lacking: string[] = [];
    report("Looking for Python");
    for await (const python of usablePythons(this.interpreter.all(), options)) {
      try {
        return await this.installWith(python, build, options, report);
      } catch (error) {
        if (unreachableIndex(error)) {
          throw new Error("pip cannot reach its package index. Check your network and proxy.");
        }
        const missing = missingWheel(error);
        if (!missing) throw error;
        lacking.push(`There is no wheel of ${missing} for ${python.name}.`);
      }
    }
    throw new Error([...lacking, whatToInstall(lacking)].join(" "));
  }

  private async installWith(
    python: Python,
    build: Build,
    options: RunOptions,
    report: InstallProgress["report"],
  ): Promise<void> {
    const folder = await mkdtemp(this.prefix);
    const pip = (args: string[], onLine?: RunOptions["onLine"]) =>
      runPython(LAYOUT.program(folder, "python"), ["-m", "pip", "install", ...args], {
        ...options,
        onLine,
      });
    const progress = new PipProgress();
    const fetch = (...args: string[]) => {
      report(`Finding the packages for ${python.name}`);
      return pip([...WHEELS_ONLY, "--progress-bar=raw", ...args], (line) => {
        const message = progress.read(line);
        if (message) report(message);
      });
    };
    let obsolete: string | undefined = folder;
    try {
      report(`Making an environment with ${python.name}`);
      await runPython(python.path, ["-m", "venv", folder], options);
      await pip(["pip>=26"]); // Older ones resolve slowly, and report no progress to a pipe.
      if (build.index) await fetch("--index-url", build.index, server.torch);
      await fetch(this.context.asAbsolutePath(join("dist", server.wheel)));
      const earlier = await this.installed();
      await writeFile(this.manifest, JSON.stringify({ wheel: server.wheel, folder }));
      obsolete = earlier?.folder;
    } finally {
      // On Windows, files that another window's server has loaded cannot be deleted.
      if (obsolete) {
        await rm(obsolete, { recursive: true, force: true, maxRetries: 5 }).catch((error) =>
          this.output.warn(`${obsolete} is no longer needed, but was not deleted: ${error}`),
        );
      }
    }
  }

  private installed(): Promise<{ wheel: string; folder: string } | undefined> {
    return readFile(this.manifest, "utf8")
      .then(JSON.parse)
      .catch(() => undefined);
  }
}

function whatToInstall(lacking: string[]): string {
  const source = "from python.org or, on Debian, with its venv package";
  if (lacking.length === 0)
    return `It needs Python ${server.python} or later. Install one ${source}.`;
  return lacking.some((it) => it.includes(`Python ${KNOWN_GOOD_PYTHON} `))
    ? "It needs a 64-bit Python, a recent system, and a package index that has those packages."
    : `Install the 64-bit Python ${KNOWN_GOOD_PYTHON} ${source}.`;
}
