/** Installing the server, as the user sees it: the size first, then progress that can be cancelled. */

import { commands, ProgressLocation, window } from "vscode";
import { BUILDS, type Build, COMPILES } from "./builds";
import { asText } from "./notifications";
import type { PrivateEnvironment } from "./private-environment";

export async function offerInstall(): Promise<void> {
  const question = "TreeCoder needs its server. It can install one into a private environment.";
  if (await window.showInformationMessage(question, "Install…")) {
    commands.executeCommand("treecoder.install");
  }
}

export async function chooseBuild(folder: string): Promise<Build | undefined> {
  const detail = [
    ...BUILDS.map((it) => `For ${it.name}: about ${it.download} to download, ${it.disk} on disk.`),
    ...(COMPILES ? ["It compiles llama.cpp, with the tools from: xcode-select --install"] : []),
    "The first start then downloads the model, about 1 GB.",
    `The server goes into ${folder}.`,
  ].join("\n");
  const choices = BUILDS.map((build) => ({ title: `Install for ${build.name}`, build }));
  const question = "Install TreeCoder's server?";
  return (await window.showInformationMessage(question, { modal: true, detail }, ...choices))
    ?.build;
}

export async function install(environment: PrivateEnvironment, build: Build): Promise<void> {
  const title = "Installing TreeCoder's server";
  const options = { title, location: ProgressLocation.Notification, cancellable: true };
  await window.withProgress(options, async (progress, cancellation) => {
    const abort = new AbortController();
    cancellation.onCancellationRequested(() => abort.abort());
    const report = (message: string) => progress.report({ message: asText(message) });
    await environment.install(build, { signal: abort.signal, report }).catch((error: Error) => {
      if (abort.signal.aborted) return;
      const remedy =
        'Run "TreeCoder: Show Log" for more, and "TreeCoder: Install Server" to retry.';
      window.showErrorMessage(asText(`The server was not installed. ${error.message} ${remedy}`));
    });
  });
}
