// Prints the median milliseconds of a read through the TypeScript SDK. The argument is the route.

import { performance } from "node:perf_hooks";
import process from "node:process";

import { Environment } from "../../engine/clients/typescript/dist/index.js";

const env = await Environment.create(JSON.parse(process.argv[2]));
const session = await env.createSession();
const content = "x".repeat(1024);
await session.write("f", content);
const times = [];
for (let count = 0; count < 1000; count++) {
  const start = performance.now();
  if ((await session.read("f")) !== content) throw new Error("a read returned the wrong text");
  times.push(performance.now() - start);
}
await env.close();
process.stdout.write(`${times.sort((a, b) => a - b)[500]}\n`);
