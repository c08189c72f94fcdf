/** The commands in the palette, and the menu behind the status bar item. */

import { homedir } from "node:os";
import {
  commands,
  type Disposable,
  type LogOutputChannel,
  ProcessExecution,
  Task,
  TaskScope,
  tasks,
  Uri,
  ViewColumn,
  window,
} from "vscode";
import { contributes } from "../package.json";
import { chooseBuild } from "./install";
import { asText } from "./notifications";
import type { PrivateEnvironment } from "./private-environment";
import { EXPLAIN } from "./protocol";
import type { Server } from "./server";
import { trustedFolder } from "./settings";
import type { StatusBar } from "./status-bar";
import type { Toggle } from "./toggle";

interface Parts {
  server: Server;
  environment: PrivateEnvironment;
  toggle: Toggle;
  bar: StatusBar;
  output: LogOutputChannel;
}

export function registerCommands(parts: Parts): Disposable[] {
  const all = { menu, toggle, implementHere, explain, doctor, showLog, restart, install };
  return Object.entries(all).map(([name, command]) =>
    commands.registerCommand(`treecoder.${name}`, () => command(parts)),
  );
}

async function menu({ bar }: Parts): Promise<void> {
  const items = contributes.commands
    .filter((it) => it.command !== "treecoder.menu")
    .map((it) => ({ label: it.title, command: it.command }));
  const choice = await window.showQuickPick(items, { title: bar.status.message });
  if (choice) await commands.executeCommand(choice.command);
}

async function toggle(parts: Parts): Promise<void> {
  await parts.toggle.flip();
  parts.bar.draw();
}

async function implementHere(parts: Parts): Promise<void> {
  const editor = window.activeTextEditor;
  if (!parts.server.running || !editor) return sayWhyNot(parts);
  const { document, selection } = editor;
  await commands.executeCommand(
    "treecoder.implement",
    document.uri.toString(),
    selection.active.line,
  );
}

async function explain(parts: Parts): Promise<void> {
  if (!parts.server.running) return sayWhyNot(parts);
  const { html } = await parts.server.running.sendRequest(EXPLAIN, {});
  const place = { viewColumn: ViewColumn.Beside, preserveFocus: true };
  const options = { enableFindWidget: true, enableScripts: true, localResourceRoots: [] };
  window.createWebviewPanel("treecoder", "TreeCoder's search", place, options).webview.html = html;
}

async function doctor(parts: Parts): Promise<void> {
  const { server } = parts;
  if (!server.program) return sayWhyNot(parts);
  const folder = trustedFolder();
  const flags = Object.entries(server.settings()).map(
    ([key, value]) => `--set=${key}=${JSON.stringify(value)}`,
  );
  const args = ["doctor", ...flags, ...(folder ? ["--trust"] : [])];
  const run = new ProcessExecution(server.program, args, { cwd: folder ?? homedir() });
  const task = new Task({ type: "process" }, TaskScope.Workspace, "doctor", "TreeCoder", run);
  await tasks.executeTask(task);
}

/** The output channel has the extension's part and any crash. The file has the server's timings. */
async function showLog({ bar, output }: Parts): Promise<void> {
  output.show(true);
  if (bar.status.log) await window.showTextDocument(Uri.file(bar.status.log));
}

function restart({ server }: Parts): void {
  server.restart();
}

async function install({ server, environment }: Parts): Promise<void> {
  const build = await chooseBuild(environment.storage);
  if (build) server.install(build);
}

function sayWhyNot({ bar }: Parts): void {
  const reason = window.activeTextEditor ? bar.status.message : "No file is open.";
  window.showWarningMessage(asText(reason));
}
