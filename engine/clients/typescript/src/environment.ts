/** A workspace with a policy, which any number of sessions and processes can share. */

import { randomUUID } from "node:crypto";
import path from "node:path";

import { Connection, type Route } from "./connection.js";
import { listEffects, type Send, Session } from "./session.js";
import type { Artifact, Effect, Host, Policy, SessionInfo, Workspace } from "./values.js";
import { SubstrateError } from "./values.js";

export interface CreateOptions extends Route {
  workspace?: Workspace;
  policy?: Policy;
  environmentId?: string;
  ttlMs?: number;
}

export interface AttachOptions extends Pick<Route, "submitTimeoutMs" | "binaryPath"> {
  host: Host;
  environmentId: string;
}

interface Description {
  id: string;
  policy: Required<Policy>;
}

/** Ends only by its creator's `close()`, by `destroy()`, or by its TTL. */
export class Environment {
  readonly id: string;
  readonly policy: Required<Policy>;
  /** What `attach` takes, in this process or another. */
  readonly host: Host;
  readonly #connection: Connection;
  readonly #isOurs: boolean;
  #isClosed = false;

  private constructor(connection: Connection, { id, policy }: Description, isOurs: boolean) {
    this.id = id;
    this.policy = policy;
    this.host = connection.host;
    this.#connection = connection;
    this.#isOurs = isOurs;
    connection.longestCallMs = policy.maxDurationMs;
  }

  /** Without `host` or `broker`, starts a host that stops when its last client has left. */
  static async create(options: CreateOptions = {}): Promise<Environment> {
    // The host gets the rest, so it is the one to refuse a misspelt option.
    const { host, broker, worker, submitTimeoutMs, binaryPath, ...request } = options;
    if (request.workspace?.kind === "existing" && request.workspace.root) {
      request.workspace = { ...request.workspace, root: path.resolve(request.workspace.root) };
    }
    request.environmentId ??= randomUUID();
    const route = { host, broker, worker, submitTimeoutMs, binaryPath };
    return Environment.#open(route, "createEnvironment", { ...request, requestId: randomUUID() });
  }

  /** Joins an environment that exists. Closing this handle leaves it alive. */
  static async attach({ environmentId, ...route }: AttachOptions): Promise<Environment> {
    return Environment.#open(route, "getEnvironment", { environmentId });
  }

  /** The ids of a host's environments. Without `host`, those on this machine. */
  static async list(route: Partial<Omit<AttachOptions, "environmentId">> = {}): Promise<string[]> {
    const connection = await Connection.open(route);
    try {
      const listing = await connection.send("listEnvironments", {});
      return (listing as { environmentIds: string[] }).environmentIds;
    } finally {
      await connection.close();
    }
  }

  static async #open(route: Route, operation: string, request: object): Promise<Environment> {
    const connection = await Connection.open(route);
    try {
      const description = (await connection.send(operation, request)) as Description;
      await connection.attach();
      return new Environment(connection, description, operation === "createEnvironment");
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  async createSession(): Promise<Session> {
    return new Session(await this.#send("createSession", { sessionId: randomUUID() }), this.#send);
  }

  async attachSession(id: string): Promise<Session> {
    return new Session(await this.#send("getSession", { sessionId: id }), this.#send);
  }

  async sessions(): Promise<SessionInfo[]> {
    return (await this.#send<{ sessions: SessionInfo[] }>("listSessions")).sessions;
  }

  effects(): Promise<Effect[]> {
    return listEffects(this.#send);
  }

  exportWorkspace(): Promise<Artifact> {
    return this.#send("exportWorkspace");
  }

  /** Unpacks into a new or empty folder on the host's machine. */
  async materializeWorkspaceArtifact(artifact: Artifact, dir: string): Promise<void> {
    await this.#send("materializeArtifact", { artifact, directory: path.resolve(dir) });
  }

  async close(): Promise<void> {
    await (this.#isOurs ? this.destroy() : this.#disconnect());
  }

  /** Ends the environment for everyone. An existing root is left as it is. */
  async destroy(): Promise<void> {
    try {
      await this.#send("destroyEnvironment");
    } finally {
      await this.#disconnect();
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #disconnect(): Promise<void> {
    this.#isClosed = true;
    return this.#connection.close();
  }

  readonly #send: Send = async <T>(operation: string, request: object = {}) => {
    if (!this.#isClosed) {
      return (await this.#connection.send(operation, { environmentId: this.id, ...request })) as T;
    }
    if (this.#isOurs && ["destroyEnvironment", "closeSession"].includes(operation)) return {} as T;
    throw new SubstrateError({
      code: "closed",
      message: `This handle of the environment \`${this.id}\` is closed.`,
      hint: "Create an environment, or attach again.",
    });
  };
}
