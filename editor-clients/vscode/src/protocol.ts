/** What the server adds to LSP. docs/protocol.md describes each field. */

import {
  NotificationType,
  type Position,
  RequestType,
  type TextDocumentPositionParams,
} from "vscode-languageclient/node";

export interface Status {
  state: "loading" | "ready" | "error";
  label: string;
  message: string;
  model?: string;
  notes?: string[];
  log?: string;
  uri?: string;
  latencyMs?: number;
  enabled?: string[];
  suggestions?: { text: string; checks: string[] }[];
  unavailable?: { name: string; reason: string }[];
  rejected?: { text: string; constraint: string; reason: string }[];
}

/** A position in one version of a document. */
export interface Place {
  uri: string;
  version: number;
  position: Position;
}

export const SUGGESTION_READY = new NotificationType<Place>("treecoder/suggestionReady");
export const SUGGESTION_WITHDRAWN = new NotificationType<Place>("treecoder/suggestionWithdrawn");
export const CURSOR = new NotificationType<TextDocumentPositionParams>("treecoder/cursor");
export const REFRESH = new NotificationType<object>("treecoder/refresh");
export const STATUS = new NotificationType<Status>("treecoder/status");
export const EXPLAIN = new RequestType<object, { html: string }, void>("treecoder/explain");
