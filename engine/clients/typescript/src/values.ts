/** The values that go to a host and come back from it. */

export type Workspace = { kind: "new" } | { kind: "existing"; root: string };

export interface Policy {
  readRoots?: string[];
  writeRoots?: string[];
  allowSecretFiles?: boolean;
  network?: { enabled?: boolean };
  process?: {
    allowExec?: boolean;
    allowedCommands?: string[];
    maxMemoryBytes?: number;
    maxProcesses?: number;
  };
  maxDurationMs?: number;
  maxOutputBytes?: number;
}

export interface HttpHost {
  kind: "http";
  baseUrl: string;
  /** Not needed for a host that this user runs on this machine. */
  token?: string;
}

export type Host = HttpHost | { kind: "broker"; broker: string } | { kind: "managed" };

/** `managed` starts a worker; `external` relies on those that run already. */
export interface Worker {
  kind: "managed" | "external";
  id?: string;
}

/** A whole workspace as plain JSON: a tar archive in base64, with its checksum. */
export interface Artifact {
  checksum: string;
  bytes: number;
  data: string;
}

export interface SessionInfo {
  id: string;
  createdAt: string;
}

/** One thing that a call did: ran a command, or changed a file. */
export interface Effect {
  sessionId: string;
  callId: string;
  tool: string;
  at: string;
  kind: "ran" | "created" | "modified" | "deleted" | "interrupted";
  command?: string;
  path?: string;
  before?: string;
  after?: string;
}

export interface ToolCall {
  id?: string;
  name: string;
  input?: unknown;
}

export interface Edit {
  path: string;
  oldString: string;
  newString: string;
  replaceAll?: boolean;
}

export interface Problem {
  code: string;
  message: string;
  hint: string;
}

/** What a call gave. `output` and `isError` are ready to hand back to a model. */
export interface ToolResult {
  id: string;
  output: string;
  isError: boolean;
  truncated: boolean;
  error?: Problem;
  paths?: string[];
  exitCode?: number;
  stdout?: string;
  stderr?: string;
  effects: Effect[];
}

/** A refusal or failure. `code` is stable; `result` is there when a tool failed. */
export class SubstrateError extends Error {
  override readonly name = "SubstrateError";
  readonly code: string;
  readonly hint: string;

  constructor(
    { code, message, hint }: Problem,
    readonly result?: ToolResult,
  ) {
    super(result?.isError ? result.output : `${message} ${hint}`);
    this.code = code;
    this.hint = hint;
  }
}
