/**
 * The two ways to send a request: over HTTP, or through a broker's folder.
 * A host answers a repeated request as it answered the first, so both may simply send again.
 */

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import { homedir } from "node:os";
import path from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";

import { type HttpHost, type Problem, SubstrateError } from "./values.js";

const RESTART_PATIENCE_MS = 10_000;

export interface Transport {
  send(operation: string, body: object, waitMs: number): Promise<unknown>;
  close(): void;
}

function noAnswer(waitMs: number): SubstrateError {
  return new SubstrateError({
    code: "no_answer",
    message: `No answer came within ${waitMs} ms.`,
    hint:
      "Check that the host and any worker are running. " +
      "A call sent again with the same id never runs twice.",
  });
}

function badHost(message: string): SubstrateError {
  const hint = "Give the URL that `substrate host` printed.";
  return new SubstrateError({ code: "bad_host", message, hint });
}

export class Http implements Transport {
  readonly #url: URL;
  readonly #client: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #givenToken: string | undefined;
  readonly #givenPatienceMs: number | undefined;
  #token: string;
  #hasAnswered = false;

  constructor({ baseUrl, token }: HttpHost, patienceMs: number | undefined) {
    if (!/^https?:/.test(baseUrl) || !URL.canParse(baseUrl)) {
      throw badHost(`\`${baseUrl}\` is no HTTP URL.`);
    }
    this.#url = new URL(baseUrl.replace(/\/*$/, "/v1/"));
    this.#client = this.#url.protocol === "https:" ? https : http;
    this.#agent = new this.#client.Agent({ keepAlive: true });
    this.#givenToken = token;
    this.#givenPatienceMs = patienceMs;
    this.#token = this.#findToken();
  }

  async send(operation: string, body: object, waitMs: number): Promise<unknown> {
    const payload = JSON.stringify(body);
    // Until a host has answered once, a refused connection more likely means a wrong URL.
    const patienceMs = this.#givenPatienceMs ?? (this.#hasAnswered ? RESTART_PATIENCE_MS : 0);
    let giveUpAt: number | undefined;
    const refused: string[] = [];
    for (;;) {
      try {
        const token = this.#token;
        const reply = await this.#post(operation, payload, waitMs);
        if (reply.status === 401) {
          refused.push(token);
          this.#token = this.#findToken(refused);
          if (!refused.includes(this.#token)) continue;
        }
        return this.#result(reply.status, reply.text);
      } catch (error) {
        if (error instanceof SubstrateError) throw error;
        giveUpAt ??= performance.now() + patienceMs;
        if (performance.now() >= giveUpAt) {
          throw new SubstrateError({
            code: "host_unreachable",
            message: `Could not reach the host at ${this.#url.origin}: ${String(error)}.`,
            hint: "Check that `substrate host` is running there.",
          });
        }
        await setTimeout(50);
        this.#token = this.#findToken(refused);
      }
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  /** Holds a request open, without keeping this process alive. Gives the function that closes it. */
  attach(): Promise<() => void> {
    const headers = { authorization: `Bearer ${this.#token}` };
    return new Promise((resolve) => {
      const attached = () => resolve(() => void request.destroy());
      const url = new URL("../attach", this.#url);
      const request = this.#client.get(url, { agent: false, headers }, (response) => {
        response.on("error", attached).socket.unref();
        attached();
      });
      // A host that can't be reached says so at the next call.
      request.on("error", attached).setTimeout(RESTART_PATIENCE_MS, attached);
    });
  }

  #post(operation: string, payload: string, waitMs: number) {
    const headers = { authorization: `Bearer ${this.#token}`, "substrate-wait-ms": waitMs };
    // The extra second lets a relay's own, clearer time-out arrive first.
    const options = { method: "POST", agent: this.#agent, headers, timeout: waitMs + 1000 };
    return new Promise<{ status: number; text: string }>((resolve, reject) => {
      const request = this.#client.request(new URL(operation, this.#url), options, (response) => {
        let text = "";
        response.setEncoding("utf8").on("error", reject);
        response.on("data", (part: string) => (text += part));
        response.on("end", () => resolve({ status: response.statusCode ?? 0, text }));
      });
      request.on("error", reject).on("timeout", () => request.destroy(noAnswer(waitMs)));
      request.end(payload);
    });
  }

  #result(status: number, text: string): unknown {
    let reply: { error?: Partial<Problem> } | undefined;
    try {
      reply = JSON.parse(text) as typeof reply;
    } catch {
      // Reported below.
    }
    if (!reply || (status !== 200 && !reply.error?.hint)) {
      throw badHost(`${this.#url.origin} answered ${status}, and is no tool host.`);
    }
    this.#hasAnswered = true;
    if (status !== 200) throw new SubstrateError(reply.error as Problem);
    return reply;
  }

  /** A local host's file is new after each restart, and stale after a kill. */
  #findToken(refused: string[] = []): string {
    if (this.#givenToken !== undefined) return this.#givenToken;
    const given = process.env.XDG_STATE_HOME ?? "";
    const state = path.isAbsolute(given) ? given : path.join(homedir(), ".local/state");
    const file = path.join(state, "substrate/host-tokens", this.#url.port || "80");
    const isLocal = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/.test(this.#url.hostname);
    const local = isLocal && fs.existsSync(file) ? fs.readFileSync(file, "utf8") : undefined;
    if (local !== undefined && !refused.includes(local)) return local;
    return process.env.SUBSTRATE_HOST_TOKEN?.trim() ?? "";
  }
}

/** Its file calls are synchronous, as each is over sooner than a trip to the thread pool. */
export class Directory implements Transport {
  constructor(private readonly folder: string) {
    for (const name of ["calls", "results"]) {
      fs.mkdirSync(path.join(folder, name), { recursive: true, mode: 0o700 });
    }
  }

  async send(operation: string, body: object, waitMs: number): Promise<unknown> {
    const name = randomUUID();
    const call = `${this.folder}/calls/${name}`;
    const result = `${this.folder}/results/${name}.json`;
    fs.writeFileSync(`${call}.tmp`, JSON.stringify({ operation, body, waitMs }));
    fs.renameSync(`${call}.tmp`, `${call}.json`);

    const started = performance.now();
    while (!fs.existsSync(result)) {
      const waited = performance.now() - started;
      if (waited > waitMs) {
        // Withdraws the request, unless a worker has already handed it on.
        fs.rmSync(`${call}.json`, { force: true });
        throw noAnswer(waitMs);
      }
      // A timer waits a millisecond or more, which is longer than most calls take.
      await (waited < 2 ? setImmediate() : setTimeout(Math.min(waited / 10, 20)));
    }
    const answer = JSON.parse(fs.readFileSync(result, "utf8")) as {
      result?: unknown;
      error?: Problem;
    };
    fs.unlinkSync(result);
    if (answer.error) throw new SubstrateError(answer.error);
    return answer.result;
  }

  close(): void {}
}
