// What a queue does beside handing messages out must neither hold a consumer up nor hide an error.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { range } from "./support/bus.js";
import { sharedDaemon } from "./support/daemon.js";
import {
  LONG_LEASE,
  NO_LEASE,
  createFifoQueue,
  createQueue,
  deadLettersTo,
  grouped,
} from "./support/queue.js";

describe("a receive", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("learns that its queue is gone, also after it has moved a dead letter", async () => {
    const dead = await createQueue(daemon);
    const queue = await createQueue(daemon, deadLettersTo(dead));
    await queue.send("poison");
    await queue.receive(NO_LEASE);
    const refused = assert.rejects(queue.receive({ WaitTimeSeconds: 20 }), {
      name: "QueueDoesNotExist",
    });
    await dead.waitForCounts({ visible: 1 });
    await queue.call("deleteQueue");
    await refused;
  });

  it("gets a FIFO message back ahead of the groups that have yet to start", async () => {
    const queue = await createFifoQueue(daemon, LONG_LEASE);
    const others = range(50).map((n) => ({ ...grouped(`x${n}`), MessageGroupId: `x${n}` }));
    await queue.sendAll([grouped("a1"), grouped("b1"), ...others, grouped("a2")]);
    await queue.take(1);
    await queue.hide(await queue.next(), 0);
    assert.equal((await queue.next()).Body, "b1");
  });
});
