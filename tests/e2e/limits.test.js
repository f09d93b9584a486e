import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createBus, range, subscribe, subscriberInput } from "./support/bus.js";
import { bytesOf, connect } from "./support/connection.js";
import { startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { signedRequest } from "./support/signed.js";
import { startWebhook } from "./support/webhook.js";

const LIMIT = 10_000;
const CONNECTIONS = 100;
const ROOMY = { args: ["--memory", "4096"] };

/** Makes LIMIT creating calls. It pipelines them, which takes a fraction of the SDK's time. */
async function fill(t, daemon, operation, input) {
  const outputs = range(CONNECTIONS).map(async (c) => {
    const connection = await connect(t, daemon);
    const names = range(LIMIT / CONNECTIONS).map((n) => `filler-${c}-${n}`);
    const requests = names.map((Name) =>
      signedRequest(daemon, operation, { ...input, Name, ClientToken: Name }),
    );
    await connection.write(Buffer.concat((await Promise.all(requests)).map(bytesOf)));
    for (const name of names) assert.equal((await connection.output()).Name, name);
  });
  await Promise.all(outputs);
}

describe("count limits", () => {
  it("allow 10,000 buses, also after a restart, and a deletion makes room", async (t) => {
    const daemon = await startDaemon(t, ROOMY);
    await fill(t, daemon, "CreateEventBus");
    await refused(createBus(daemon), "LimitExceeded", /10,?000/);
    await refused(createBus(await daemon.restart()), "LimitExceeded");

    const [{ EventBusArn }] = (await daemon.client.listEventBuses({})).EventBuses;
    await daemon.client.deleteEventBus({ EventBusArn });
    assert.match(await createBus(daemon, { Name: "fits" }), /\/fits\//);
  });

  it("allow 10,000 subscribers on each bus", async (t) => {
    const daemon = await startDaemon(t, ROOMY);
    const { url } = await startWebhook(t);
    const bus = await createBus(daemon);
    await fill(t, daemon, "CreateSubscriber", subscriberInput(bus, url));

    await refused(subscribe(daemon, bus, url), "LimitExceeded", /10,?000/);
    assert.match(
      await subscribe(daemon, await createBus(daemon), url, { Name: "fits" }),
      /\/fits\//,
    );
  });
});
