// The examples in deploy/examples, which are the same in each language.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { reserveAddress } from "./address.js";
import { FROM_HORIZON, createBus, subscribe } from "./bus.js";
import { clientEnvironment } from "./client.js";
import { startDaemon } from "./daemon.js";
import { createFifoQueue, deadLettersTo } from "./queue.js";
import { defer, inProject, temporaryFolder } from "./scope.js";
import { Controls } from "./subscriber.js";
import { waitUntil } from "./wait.js";

/** A folder outside the checkout, where the SDK can be imported. */
export function userFolder(t) {
  const folder = temporaryFolder(t);
  symlinkSync(inProject("tests/e2e/node_modules"), join(folder, "node_modules"));
  return folder;
}

function starter(t, daemon, { language, interpreter, suffix }) {
  const cwd = userFolder(t);
  cpSync(inProject(`deploy/examples/${language}`), cwd, { recursive: true });
  return (name, ...args) => {
    const env = { ...clientEnvironment(daemon.url), HOME: cwd };
    const child = spawn(interpreter, [name + suffix, ...args], { cwd, env });
    const run = { stdin: child.stdin, stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) {
      child[stream].setEncoding("utf8").on("data", (text) => (run[stream] += text));
    }
    run.status = new Promise((resolve) => child.on("close", resolve));
    run.kill = () => child.kill("SIGKILL") && run.status;
    run.lines = async (count) => {
      const lines = () => run.stdout.split("\n").slice(0, -1);
      await waitUntil(`${name} prints`, () => lines().length >= count || child.exitCode);
      assert.ok(lines().length >= count, run.stderr);
      return lines();
    };
    defer(t, run.kill);
    return run;
  };
}

export function testExamples(kind, options = {}) {
  it(`the ${kind.language} examples book and ship each order once`, options, async (t) => {
    const daemon = await startDaemon(t);
    const start = starter(t, daemon, kind);
    const bus = await createBus(daemon);

    const publisher = start("publisher", bus);
    const orders = ["o-1", "o-2", "o-1"].map((id) => JSON.stringify({ id, customer: "alice" }));
    publisher.stdin.end(`${orders.join("\n")}\n\n`);
    const results = (await publisher.lines(3)).map((line) => line.split(" "));
    assert.equal(await publisher.status, 0);
    assert.deepEqual(results[2], ["o-1", "DEDUPLICATED", results[0][2]]);

    const address = await reserveAddress();
    const startWebhook = () => start("webhook", ...address.split(":"), "ledger");
    let webhook = startWebhook();
    await webhook.lines(1);
    for (const body of ["not JSON", "[{}]"]) {
      assert.equal((await fetch(`http://${address}/`, { method: "POST", body })).status, 400);
    }
    const input = { Type: "FIFO", ...FROM_HORIZON };
    const subscriber = await subscribe(daemon, bus, `http://${address}/`, {
      ...input,
      Transformer: { Type: "WITH_METADATA" },
    });
    assert.deepEqual((await webhook.lines(3)).slice(1), ["booked o-1", "booked o-2"]);
    await new Controls(daemon, subscriber).seek("HORIZON");
    assert.deepEqual((await webhook.lines(5)).slice(3, 5), ["dropped o-1", "dropped o-2"]);
    await webhook.kill();
    webhook = startWebhook();
    await webhook.lines(1);
    await new Controls(daemon, subscriber).seek("HORIZON");
    assert.deepEqual((await webhook.lines(3)).slice(1, 3), ["dropped o-1", "dropped o-2"]);

    const dead = await createFifoQueue(daemon);
    const queue = await createFifoQueue(daemon, { VisibilityTimeout: 3, ...deadLettersTo(dead) });
    await queue.sendAll([{ MessageBody: "bad", MessageGroupId: "x", MessageDeduplicationId: "x" }]);
    await subscribe(daemon, bus, queue.arn, input);
    const worker = start("worker", queue.name);
    assert.deepEqual(await worker.lines(2), ["shipped o-1", "shipped o-2"]);
    assert.equal((await dead.take(1))[0].Body, "bad");
    assert.match(worker.stderr, /^failed /m);
    await queue.assertCounts();
  });
}
