// The limits of queues and pipes that take thousands of resources to meet.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { range } from "../support/bus.js";
import { sharedDaemon, startDaemon } from "../support/daemon.js";
import { itStaysWithin } from "../support/edges.js";
import { createPipe, pipes } from "../support/pipes.js";
import { LONG_LEASE, Queue, createFifoQueue, createQueue, grouped } from "../support/queue.js";
import { flood, sendMany } from "../support/queue-wire.js";
import { MiB } from "../support/usage.js";

const LIMIT = 10_000;

describe("the edge of the limit on", () => {
  const BUDGET_MIB = 4096;
  const daemon = sharedDaemon({ args: ["--memory", `${BUDGET_MIB}`] });
  const [source, target] = [new Queue(daemon, "q0"), new Queue(daemon, "q1")];

  it("queues is at 10000, and a deletion makes room", async (t) => {
    await flood(t, daemon, "CreateQueue", range(LIMIT).map((n) => ({ QueueName: `q${n}` })));
    await assert.rejects(createQueue(daemon), /^OverLimit.*10000 queues/);
    await new Queue(daemon, "q2").call("deleteQueue");
    await createQueue(daemon);
  });

  it("pipes is at 10000, and a deletion makes room", async () => {
    const add = () => createPipe(daemon, source, target, { DesiredState: "STOPPED" });
    let made;
    for (let count = 0; count < LIMIT; count += 50) made = await Promise.all(range(50).map(add));
    await assert.rejects(add(), /^ServiceQuotaExceededException.*10000 pipes/);
    await pipes(daemon).deletePipe(made[0]);
    await add();
  });

  itStaysWithin(daemon, BUDGET_MIB * MiB);
});

it("a short poll finds the message behind a stuck group's million", async (t) => {
  const queue = await createFifoQueue(await startDaemon(t), LONG_LEASE);
  await queue.sendAll([grouped("a-stuck")]);
  await queue.next();
  // With so many groups on offer, the stuck one's backlog is left unsorted.
  const groups = 1100;
  await sendMany(t, queue, groups, (n) => ({ ...grouped(`b${n}`), MessageGroupId: String(n) }));
  for (const part of range(10)) await sendMany(t, queue, 100_000, (n) => grouped(`a${part}.${n}`));
  await queue.sendAll([grouped("z")]);
  for (let left = groups + 1; left > 0; ) {
    const { length } = await queue.receive();
    assert.ok(length > 0, `it came back empty with ${left} to go`);
    left -= length;
  }
});
