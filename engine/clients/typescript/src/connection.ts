/** Turns the `host`, `broker` and `worker` options into a way to reach a host. */

import fs from "node:fs";
import path from "node:path";

import { findBinary, startManaged } from "./runtime.js";
import { Directory, Http, type Transport } from "./transports.js";
import { type Host, type HttpHost, SubstrateError, type Worker } from "./values.js";

/** On top of the longest that the policy lets a command run. */
const GRACE_MS = 30_000;

export interface Route {
  host?: Host;
  /** A folder, or a NATS URL. */
  broker?: string;
  worker?: Worker;
  /** The longest to wait for any one answer. */
  submitTimeoutMs?: number;
  binaryPath?: string;
}

/** Also owns the processes that it had to start. */
export class Connection {
  host!: Host;
  longestCallMs = 0;
  #transport!: Transport;
  #hasOwnHost = false;
  readonly #route: Route;
  readonly #cleanups: (() => void | Promise<void>)[] = [];

  private constructor(route: Route) {
    this.#route = route;
  }

  static async open(route: Route): Promise<Connection> {
    checkKind("host", route.host, ["http", "broker", "managed"]);
    checkKind("worker", route.worker, ["managed", "external"]);
    const connection = new Connection(route);
    try {
      [connection.host, connection.#transport] = await connection.#connect(route);
    } catch (error) {
      await connection.close();
      throw error;
    }
    connection.#cleanups.push(() => connection.#transport.close());
    return connection;
  }

  send(operation: string, body: object): Promise<unknown> {
    const waitMs = this.#route.submitTimeoutMs || this.longestCallMs + GRACE_MS;
    return this.#transport.send(operation, body, Math.ceil(waitMs));
  }

  /** Keeps alive a managed host that another connection started, until `close`. */
  async attach(): Promise<void> {
    if (this.host.kind !== "http" || this.#hasOwnHost) return;
    const own = this.#transport instanceof Http ? this.#transport : new Http(this.host, undefined);
    this.#cleanups.push(await own.attach());
  }

  async close(): Promise<void> {
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup();
  }

  async #connect({ host, broker, worker }: Route): Promise<[Host, Transport]> {
    if (host?.kind === "broker") {
      return this.#connect({ broker: host.broker, worker: { kind: "external" } });
    }
    let startsWorker = worker?.kind === "managed";
    if (broker === undefined && startsWorker) {
      host = await this.#reachable(host);
      return [host, new Directory(await this.#startWorker(host, worker, {}))];
    }
    if (broker === undefined) return this.#overHttp(await this.#reachable(host));

    const isUrl = broker.includes("://");
    if (!isUrl) broker = path.resolve(broker);
    if (!worker && !host) startsWorker = !isUrl && !fs.existsSync(path.join(broker, "served"));
    if (startsWorker || host?.kind === "managed") {
      host = await this.#reachable(host);
      await this.#startWorker(host, worker, { SUBSTRATE_BROKER: broker });
    }
    if (isUrl) return this.#overHttp(await this.#startHost({ SUBSTRATE_RELAY: broker }));
    return [host ?? { kind: "broker", broker }, new Directory(broker)];
  }

  async #reachable(host: Host | undefined): Promise<HttpHost> {
    return host?.kind === "http" ? host : this.#startHost({});
  }

  #overHttp(host: HttpHost): [Host, Transport] {
    return [host, new Http(host, this.#route.submitTimeoutMs)];
  }

  async #startHost(variables: NodeJS.ProcessEnv): Promise<HttpHost> {
    const { url, release } = await this.#start(["host", "--listen=127.0.0.1:0"], variables);
    this.#cleanups.push(release);
    this.#hasOwnHost = true;
    return { kind: "http", baseUrl: url };
  }

  async #startWorker(host: HttpHost, worker: Worker | undefined, variables: NodeJS.ProcessEnv) {
    const token = host.token === undefined ? {} : { SUBSTRATE_HOST_TOKEN: host.token };
    const words = ["worker", `--host=${host.baseUrl}`, `--id=${worker?.id ?? "worker"}`];
    const { temporary, stop } = await this.#start(words, { ...variables, ...token });
    this.#cleanups.push(stop);
    return temporary;
  }

  #start(words: string[], variables: NodeJS.ProcessEnv) {
    return startManaged(findBinary(this.#route.binaryPath), words, variables);
  }
}

function checkKind(name: string, option: { kind: string } | undefined, kinds: string[]): void {
  if (option !== undefined && !kinds.includes(option.kind)) {
    throw new SubstrateError({
      code: "bad_request",
      message: `\`${name}\` is of no known kind.`,
      hint: `Give an object whose \`kind\` is one of ${kinds.join(", ")}.`,
    });
  }
}
