/** One client's use of an environment: the tools. */

import { randomUUID } from "node:crypto";

import type { Edit, Effect, SessionInfo, ToolCall, ToolResult } from "./values.js";
import { SubstrateError } from "./values.js";

export type Send = <T>(operation: string, request?: object) => Promise<T>;

export async function listEffects(send: Send, sessionId?: string): Promise<Effect[]> {
  const pages: Effect[][] = [];
  for (let cursor: number | undefined = 0; cursor !== undefined; ) {
    const page: { effects: Effect[]; next?: number } = await send("listEffects", {
      sessionId,
      cursor,
    });
    pages.push(page.effects);
    cursor = page.next;
  }
  return pages.flat();
}

/** The named tools throw a `SubstrateError` on a failure; `execute` and `submitTool` don't. */
export class Session {
  readonly #send: Send;

  constructor(
    readonly session: SessionInfo,
    send: Send,
  ) {
    // Calls that are started together still run in the order in which they were made.
    let previous: Promise<unknown> = Promise.resolve();
    this.#send = <T>(operation: string, request?: object) => {
      const reply = previous.then(() => send<T>(operation, request));
      previous = reply.catch(() => undefined);
      return reply;
    };
  }

  /** Runs a model's `{id, name, input}`. A repeated id gets the first result. */
  async execute({ id, name, input }: ToolCall): Promise<ToolResult> {
    const call = { sessionId: this.session.id, id: id || randomUUID(), name, input };
    return { effects: [], ...(await this.#send<Omit<ToolResult, "effects">>("call", call)) };
  }

  submitTool(name: string, args: object = {}): Promise<ToolResult> {
    return this.execute({ name, input: args });
  }

  /** The exact text. Throws if only a part can be had, which `submitTool` would return. */
  async read(path: string): Promise<string> {
    return whole(await this.#run("Read", { path })).output;
  }

  write(path: string, text: string): Promise<ToolResult> {
    return this.#run("Write", { path, content: text });
  }

  edit(edit: Edit): Promise<ToolResult> {
    return this.#run("Edit", edit);
  }

  /** Standard output, then standard error. Throws unless the exit status is 0. */
  async bash(command: string, options: { timeoutMs?: number } = {}): Promise<string> {
    return (await this.#run("Bash", { command, ...options })).output;
  }

  /** The names in a folder. Those of folders end with a slash. */
  async list(path?: string): Promise<string[]> {
    return whole(await this.#run("List", { path })).paths ?? [];
  }

  async glob(pattern: string, path?: string): Promise<string[]> {
    return whole(await this.#run("Glob", { pattern, path })).paths ?? [];
  }

  effects(): Promise<Effect[]> {
    return listEffects(this.#send, this.session.id);
  }

  async close(): Promise<void> {
    await this.#send("closeSession", { sessionId: this.session.id });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #run(name: string, args: object): Promise<ToolResult> {
    const result = await this.submitTool(name, args);
    if (result.error) throw new SubstrateError(result.error, result);
    return result;
  }
}

function whole(result: ToolResult): ToolResult {
  if (!result.truncated) return result;
  const note = result.output.slice(result.output.lastIndexOf("\n") + 1);
  const message = `Only a part of the result came: ${note}`;
  const hint = "Raise the policy's `maxOutputBytes`, or take the part with `submitTool`.";
  throw new SubstrateError({ code: "truncated", message, hint }, result);
}
