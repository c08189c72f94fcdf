/** Where the `treecoder` program is. */

import { homedir } from "node:os";
import { resolve } from "node:path";
import which from "which";
import { Layout } from "./layout";
import { configuration, trustedFolder } from "./settings";

/** Finds the program. A wrong `serverPath` throws, since a fallback would hide the mistake. */
export async function locate(
  installed?: string,
  interpreter?: string,
): Promise<string | undefined> {
  const setting = configuration().get("serverPath", "").trim();
  if (setting === "") {
    const beside = interpreter ? new Layout().programsOf(interpreter, "treecoder") : [];
    return firstProgram([installed, "treecoder", ...beside]);
  }
  const program = await firstProgram([expanded(setting)]);
  if (program) return program;
  throw new Error(
    `The setting treecoder.serverPath is "${setting}", which is not a program. Correct or remove it.`,
  );
}

async function firstProgram(names: (string | undefined)[]): Promise<string | undefined> {
  for (const name of names) {
    const program = name && (await which(name, { nothrow: true }));
    if (program) return program;
  }
  return undefined;
}

/** A bare name is looked up on PATH. A relative path counts from the workspace, once trusted. */
function expanded(setting: string): string {
  const path = setting.replace(/^~(?=[\\/])/, homedir).replace(/^\$\{workspaceFolder\}/, ".");
  return /[\\/]/.test(path) ? resolve(trustedFolder() ?? homedir(), path) : path;
}
