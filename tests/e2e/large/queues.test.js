// The limits of queues and pipes that take thousands of resources to meet.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { range } from "../support/bus.js";
import { sharedDaemon } from "../support/daemon.js";
import { itStaysWithin } from "../support/edges.js";
import { createPipe, pipes } from "../support/pipes.js";
import { Queue, createQueue } from "../support/queue.js";
import { flood } from "../support/queue-wire.js";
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
