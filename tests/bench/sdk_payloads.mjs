// Prints the milliseconds of each TypeScript SDK call on one large file. The arguments are the
// route, the file's KiB, and a folder to unpack into.

import { performance } from "node:perf_hooks";
import process from "node:process";

import { Environment } from "../../engine/clients/typescript/dist/index.js";

const [route, kib, target] = process.argv.slice(2);
const text = "Two “clients” still send XML.\n".repeat((kib * 1024) / 34);
const env = await Environment.create(JSON.parse(route));
const session = await env.createSession();
const times = {};

async function time(name, call) {
  const start = performance.now();
  const result = await call();
  times[name] = performance.now() - start;
  return result;
}

await time("write", () => session.write("f", text));
const read = await time("read", () => session.read("f"));
await time("edit", () => session.edit({ path: "f", oldString: "XML", newString: "XML", replaceAll: true }));
const printed = await time("bash", () => session.bash("cat f"));
if (read !== text || printed !== text) throw new Error("a call returned the wrong text");
const artifact = await time("export", () => env.exportWorkspace());
await time("unpack", () => env.materializeWorkspaceArtifact(artifact, target));
await env.close();
process.stdout.write(`${JSON.stringify(times)}\n`);
