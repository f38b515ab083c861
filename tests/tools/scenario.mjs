// Every call of the TypeScript SDK. The argument is JSON: how `Environment.create` reaches a host.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import process from "node:process";
import { setTimeout } from "node:timers/promises";

import { Environment, toolSchemas } from "@substrate/sdk";

const route = JSON.parse(process.argv[2]);
const SECOND_PROCESS = `
import { Environment } from "@substrate/sdk";
const [host, environmentId, session] = JSON.parse(process.argv[1]);
const attached = await Environment.attach({ host, environmentId });
const text = await (await attached.attachSession(session)).read("src/a.txt");
await (await attached.createSession()).write("copy.txt", text);
await attached.close();
`;
const codeOf = (work) => work.then(() => undefined).catch((error) => error.code);

const policy = { process: { allowExec: true } };
const env = await Environment.create({ workspace: { kind: "new" }, policy, ...route });
const session = await env.createSession();
await session.write("src/a.txt", "héllo\r\nworld");
await session.edit({ path: "src/a.txt", oldString: "world", newString: "日本" });
assert.equal(await session.read("/workspace/src/a.txt"), "héllo\r\n日本");
assert.equal(await session.bash("echo 'echo ran' > run; chmod +x run; ./run"), "ran\n");
assert.deepEqual(await session.list(), ["run", "src/"]);
assert.deepEqual(await session.glob("**/*.txt"), ["src/a.txt"]);

assert.equal(await codeOf(session.read("../outside")), "outside_roots");
assert.equal(await codeOf(session.bash("exit 3")), "command_failed");
const found = await session.submitTool("Grep", { pattern: "日本" });
assert.deepEqual([found.output, found.isError], ["src/a.txt:2:日本", false]);
const call = { id: "once", name: "Bash", input: { command: "echo $RANDOM$RANDOM" } };
assert.deepEqual(await session.execute(call), await session.execute(call));

const address = JSON.stringify([env.host, env.id, session.session.id]);
execFileSync(process.execPath, ["--input-type=module", "-e", SECOND_PROCESS, address]);
assert.equal(await session.read("copy.txt"), "héllo\r\n日本");
assert.equal((await env.sessions()).length, 2);
const effects = await env.effects();
assert.deepEqual(
  effects.filter((effect) => effect.path).map(({ tool, kind, path }) => [tool, kind, path]),
  [
    ["Write", "created", "src/a.txt"],
    ["Edit", "modified", "src/a.txt"],
    ["Bash", "created", "run"],
    ["Write", "created", "copy.txt"],
  ],
);
assert.deepEqual(await session.effects(), effects.slice(0, -1));

await Promise.all(Array.from({ length: 32 }, (_, n) => session.write(`many/${n}`, `${n}`)));
assert.equal((await session.list("many")).length, 32);
await Promise.all([..."0123456789"].map((digit) => session.bash(`printf ${digit} >> order`)));
assert.equal(await session.read("order"), "0123456789");
await session.write("large", "x".repeat(2_000_000));
assert.equal(await codeOf(session.read("large")), "truncated");

const artifact = await env.exportWorkspace();
const target = fs.mkdtempSync("unpacked-");
const tampered = { ...artifact, checksum: "sha256:0" };
assert.equal(await codeOf(env.materializeWorkspaceArtifact(tampered, target)), "bad_artifact");
await env.materializeWorkspaceArtifact(artifact, target);
assert.equal(execFileSync("sh", ["-c", "./run"], { cwd: target, encoding: "utf8" }), "ran\n");
assert.equal(fs.statSync(`${target}/large`).size, 2_000_000);

if (env.host.kind === "http") {
  const port = env.host.baseUrl.split(":").at(-1);
  const file = `${process.env.HOME}/.local/state/substrate/host-tokens/${port}`;
  process.env.SUBSTRATE_HOST_TOKEN = fs.readFileSync(file, "utf8");
  fs.writeFileSync(file, "stale");
  await (await Environment.attach({ host: env.host, environmentId: env.id })).close();
  fs.writeFileSync(file, process.env.SUBSTRATE_HOST_TOKEN);
}

if (env.host.kind === "http") assert((await Environment.list({ host: env.host })).includes(env.id));
if (Object.keys(route).length === 0) {
  const first = await Environment.create();
  const second = await Environment.create({ host: first.host });
  await first.close();
  await (await second.createSession()).write("note", "its host's owner has closed");
  await second.close();
}

const together = [session.write("last", ""), session.effects(), session.close()];
assert.equal((await Promise.all(together))[1].at(-1).path, "last");
assert.equal(await codeOf(session.list()), "session_not_found");
await env.close();

assert.equal(await codeOf(Environment.create({ policy: { netwrok: {} }, ...route })), "bad_request");
// Left open on purpose: a managed host must not keep this process alive.
const brief = await Environment.create({ ttlMs: 300, ...route });
while ((await codeOf(brief.sessions())) === undefined) await setTimeout(50);
assert.equal(await codeOf(brief.createSession()), "environment_not_found");

assert.deepEqual(toolSchemas("openai")[0].function.parameters, toolSchemas()[0].input_schema);
process.stdout.write("passed\n");
