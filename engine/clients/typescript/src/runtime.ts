/** Finds the `substrate` binary, and starts the hosts and workers that end with this process. */

import { spawn } from "node:child_process";
import fs from "node:fs";
import type { Socket } from "node:net";
import path from "node:path";
import { createInterface } from "node:readline";

import { type Problem, SubstrateError } from "./values.js";

/** A host or worker that stops when its standard input, our pipe, closes. */
export interface Managed {
  /** Of a host. */
  url: string;
  /** The folder that a worker made, if it was given no broker. */
  temporary: string;
  stop: () => Promise<void>;
  /** Stops a host, unless other clients are attached. Then it stops when they have left. */
  release: () => Promise<void>;
}

function noBinary(cause: string): SubstrateError {
  return new SubstrateError({
    code: "no_binary",
    message: `Could not start the substrate binary: ${cause}.`,
    hint: "Put `substrate` on PATH, or set SUBSTRATE_RUNTIME_BIN or `binaryPath`.",
  });
}

/** The `substrate-runtime` wheel installs its binary in the virtual environment's `bin`. */
export function findBinary(given: string | undefined): string {
  const { SUBSTRATE_RUNTIME_BIN, VIRTUAL_ENV, PATH = "" } = process.env;
  const folders = PATH.split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  const candidates = [
    ...(VIRTUAL_ENV ? [path.join(VIRTUAL_ENV, "bin/substrate")] : []),
    ...folders.map((folder) => path.join(folder, "substrate-runtime")),
    ...folders.map((folder) => path.join(folder, "substrate")),
  ];
  const isFile = (file: string) => fs.existsSync(file) && fs.statSync(file).isFile();
  const found = given || SUBSTRATE_RUNTIME_BIN || candidates.find(isFile);
  if (!found) throw noBinary("it is not on PATH");
  return found;
}

export async function startManaged(
  binary: string,
  words: string[],
  variables: NodeJS.ProcessEnv,
): Promise<Managed> {
  // Its own session keeps Ctrl+C from stopping it before the program has cleaned up.
  const child = spawn(binary, ["--json", ...words, "--managed"], {
    env: { ...process.env, SUBSTRATE_RELAY: undefined, SUBSTRATE_BROKER: undefined, ...variables },
    detached: true,
  });
  const ended = new Promise<string>((resolve) => {
    child.on("error", (error) => resolve(error.message)).on("close", () => resolve("it ended"));
  });
  const handles = [child, child.stdin as Socket, child.stdout as Socket, child.stderr as Socket];
  const stop = async () => {
    handles.forEach((handle) => handle.ref());
    child.kill();
    await ended;
  };
  const release = async () => {
    handles.forEach((handle) => handle.ref());
    const stays = new Promise((resolve) => child.stdout.once("data", resolve));
    child.kill("SIGHUP");
    await Promise.race([ended, stays]);
    handles.forEach((handle) => handle.unref());
  };
  const printed = new Promise<string>((resolve) => {
    for (const input of [child.stdout, child.stderr]) createInterface(input).once("line", resolve);
  });
  const line = await Promise.race([printed, ended]);
  try {
    const greeting = JSON.parse(line) as Partial<Managed> & { error?: Problem };
    const { url = "", temporary = "", error } = greeting;
    if (error) throw new SubstrateError(error);
    // It must not keep this process alive.
    handles.forEach((handle) => handle.unref());
    return { url, temporary, stop, release };
  } catch (error) {
    await stop();
    throw error instanceof SubstrateError ? error : noBinary(line);
  }
}
