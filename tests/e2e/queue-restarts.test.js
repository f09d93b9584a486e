// What a client was told still holds after a stop, a kill or a power cut.
import { describe, it } from "node:test";
import { reserveAddress } from "./support/address.js";
import { startDaemon } from "./support/daemon.js";
import { Machine } from "./support/faults-machine.js";
import { beginScenes } from "./support/queue-scenes.js";
import { startTraffic } from "./support/queue-traffic.js";

describe("queues", { concurrency: true }, () => {
  it("are as they were after a clean restart, and after a kill that follows it", async (t) => {
    const daemon = await startDaemon(t);
    const [first, second] = [await beginScenes([daemon]), await beginScenes([daemon])];
    await daemon.restart();
    await first([daemon]);
    const third = await beginScenes([daemon]);
    await daemon.killAndRestart();
    await Promise.all([second([daemon]), third([daemon])]);
  });

  it("are as they were after a power cut", async (t) => {
    const machine = new Machine(t);
    const daemon = await machine.daemon.start(machine.recorded());
    const finish = await beginScenes([daemon]);
    await daemon.kill();
    machine.cutPower("all");
    await finish([await daemon.start()]);
  });

  it("lose no message and revive none when killed under load", async (t) => {
    const daemon = await startDaemon(t, { listen: await reserveAddress() });
    const traffic = await startTraffic(t, [daemon]);
    for (const restart of ["killAndRestart", "restart", "killAndRestart"]) {
      await traffic.progress();
      await daemon[restart]();
    }
    await traffic.finish();
  });
});
