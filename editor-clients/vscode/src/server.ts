/** The server's life. Starts, stops and installs take turns, so that two never run at once. */

import { isDeepStrictEqual } from "node:util";
import type { LogOutputChannel } from "vscode";
import {
  DidChangeConfigurationNotification,
  type LanguageClient,
  State,
} from "vscode-languageclient/node";
import type { Build } from "./builds";
import { createClient } from "./client";
import { install, offerInstall } from "./install";
import type { Interpreter } from "./interpreter";
import { locate } from "./locate";
import type { PrivateEnvironment } from "./private-environment";
import { STATUS, type Status } from "./protocol";
import { SECTION, type Settings, userSettings } from "./settings";
import type { StatusBar } from "./status-bar";
import type { Toggle } from "./toggle";

const STARTING: Status = { state: "loading", label: "starting", message: "Starting the server." };
const REMEDY = 'Run "TreeCoder: Show Log" for the cause, then "TreeCoder: Restart Server".';

interface Parts {
  output: LogOutputChannel;
  interpreter: Interpreter;
  environment: PrivateEnvironment;
  toggle: Toggle;
  bar: StatusBar;
}

export class Server {
  program?: string;
  private client?: LanguageClient;
  private isWanted = false;
  private hasOffered = false;
  private sent: Settings = {};
  private turn = Promise.resolve();

  constructor(private readonly parts: Parts) {}

  get running(): LanguageClient | undefined {
    return this.client?.isRunning() ? this.client : undefined;
  }

  /** Only the first call counts. */
  start(): void {
    if (this.isWanted) return;
    this.isWanted = true;
    this.restart();
  }

  restart(): void {
    if (this.isWanted) this.stopThen(() => this.launch());
  }

  install(build: Build): void {
    this.stopThen(async () => {
      this.parts.bar.show({ state: "loading", label: "installing", message: "Installing." });
      await install(this.parts.environment, build);
      this.isWanted = this.hasOffered = true;
      await this.launch();
    });
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // It rejects if the server is not running, or had to be killed.
    await client?.dispose().catch(() => {});
  }

  sendSettings(): void {
    const settings = this.settings();
    if (!this.running || isDeepStrictEqual(settings, this.sent)) return;
    this.sent = settings;
    const params = { settings: { [SECTION]: settings } };
    this.running.sendNotification(DidChangeConfigurationNotification.type, params);
  }

  settings(): Settings {
    const interpreter = this.parts.interpreter.inForce;
    return { ...userSettings(), ...(interpreter && { "python.interpreter": interpreter }) };
  }

  private stopThen(step: () => Promise<void>): void {
    this.turn = this.turn
      .then(() => this.stop())
      .then(step)
      .catch((error: Error) => this.fail("error", error.message));
  }

  private async launch(): Promise<void> {
    const { output, interpreter, environment, toggle, bar } = this.parts;
    bar.show(STARTING);
    this.program = undefined;
    const program = await locate(await environment.program(), interpreter.path);
    if (!program) {
      this.fail("not installed", 'No server was found. Run "TreeCoder: Install Server".');
      if (!this.hasOffered) offerInstall();
      this.hasOffered = true;
      return;
    }
    output.info(`Starting ${program}`);
    const initialSettings = () => {
      this.sent = this.settings();
      return this.sent;
    };
    const client = createClient(program, initialSettings, toggle, output);
    [this.program, this.client] = [program, client];
    client.onNotification(STATUS, (status) => bar.show(status));
    client.onDidChangeState(({ newState }) => {
      if (client !== this.client) return;
      if (newState === State.Running) this.sendSettings();
      else if (newState === State.Starting) bar.show(STARTING);
      else this.fail("stopped", `${program} stopped. ${REMEDY}`);
    });
    // Not awaited, so that a server that hangs can be restarted. The listener reports a failure.
    client.start().catch(() => {});
  }

  private fail(label: string, message: string): void {
    this.parts.output.error(message);
    this.parts.bar.show({ state: "error", label, message });
  }
}
