// The map behind --targets, with a second Trestle as the other side.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { before, describe, it } from "node:test";
import { createAccount } from "./support/accounts.js";
import { createBus, jsonEntry, publish, rawEntry, readBus, subscribe } from "./support/bus.js";
import { saved } from "./support/cli.js";
import { Daemon, sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { bodiesOf, createFifoQueue, EVERYTHING, stringAttribute } from "./support/queue.js";
import { deliverTo, failAt, invoking, subscribeToPast } from "./support/remote-route.js";
import { FIFO, inOneGroup } from "./support/route.js";
import { suiteScope } from "./support/scope.js";
import { leadingTo, remoteArn, targetsText } from "./support/targets-file.js";
import { waitUntil } from "./support/wait.js";

describe("--targets", () => {
  const scope = suiteScope();
  const other = sharedDaemon();
  const file = saved(scope, "");
  const daemon = new Daemon(scope, { args: ["--targets", file] });
  let there;

  const mapping = (keys) => ({
    [`arn:aws:*:*:${there.account}:`]: { ...leadingTo(other.url, there.credentials), ...keys },
  });

  async function reload(text, outcome = /reloaded the map of targets/) {
    writeFileSync(file, typeof text === "string" ? text : targetsText(text));
    await daemon.reload(outcome);
  }

  before(async () => {
    await daemon.start();
    there = await createAccount(other);
  });

  it("a bus elsewhere gets events as a bus here would store them", async () => {
    await reload(mapping());
    const [bus, near, far] = await Promise.all([daemon, daemon, there].map((at) => createBus(at)));
    const SystemMetadata = { EventGroupId: "g" };
    const Entries = [{ Source: "shop", DetailType: "Placed", Detail: "{}", SystemMetadata }];
    await daemon.client.putEvents({ EventBusArn: bus, Entries });
    await publish(daemon, bus, [
      rawEntry('{"n": 1.0}', { group: "g", metadata: { dropped: "yes" } }),
      rawEntry([0, 255], { group: "g", type: "application/octet-stream" }),
    ]);
    const EventBusV2Parameters = {
      Metadata: { was: "{% $events.SystemMetadata.ContentType %}" },
      SystemMetadata: { EventGroupId: "copies" },
    };
    const JsonataConfiguration = { Expression: "{% 'plain text' %}" };
    for (const Transformer of [{ Type: "RAW" }, { Type: "JSONATA", JsonataConfiguration }]) {
      const input = { ...FIFO, Transformer, ...invoking({ EventBusV2Parameters }) };
      for (const to of [near, far])
        await (await subscribeToPast(daemon, bus, to, input)).caughtUp();
    }
    const essence = ({ Data, Metadata, SystemMetadata: { ContentType, EventGroupId } }) => {
      return { Data, Metadata, ContentType, EventGroupId };
    };
    const stored = (await readBus(there, far)).map(essence);
    assert.equal(stored.length, 6);
    const [envelope, ...rest] = (await readBus(daemon, near)).map(essence);
    assert.deepEqual(stored, [{ ...envelope, ContentType: "application/json" }, ...rest]);
  });

  it("a bus elsewhere drops repeats, by id or by content", async () => {
    await reload(mapping());
    const blocks = [
      { SystemMetadata: { DeduplicationId: "{% $string($events.Data) %}" } },
      { DeduplicationConfiguration: { DeduplicationType: "CONTENT_BASED" } },
    ];
    for (const EventBusV2Parameters of blocks) {
      const far = await createBus(there);
      await deliverTo(daemon, far, inOneGroup([1, 1, 2]), invoking({ EventBusV2Parameters }));
      assert.equal((await readBus(there, far)).length, 2);
    }
  });

  it("a FIFO queue elsewhere keeps what two subscribers make of one event", async () => {
    await reload(mapping());
    const queue = await createFifoQueue(there);
    const { bus } = await deliverTo(daemon, queue.arn, inOneGroup([1, 2]), FIFO);
    await (await subscribeToPast(daemon, bus, queue.arn, FIFO)).caughtUp();
    assert.deepEqual(bodiesOf(await queue.take(4)), ["1", "2", "1", "2"]);
  });

  it("a queue elsewhere gets the group id and trace header that are set", async () => {
    await reload(mapping());
    const queue = await createFifoQueue(there);
    const AWSTraceHeader = "Root=1-5759e988-bd862e3fe1be46a994272793";
    const SqsParameters = {
      MessageGroupId: "{% 'shop-' & $events.Data %}",
      MessageSystemAttributes: { AWSTraceHeader: stringAttribute(AWSTraceHeader) },
    };
    await deliverTo(daemon, queue.arn, [jsonEntry(1)], invoking({ SqsParameters }));
    const [{ Attributes }] = await queue.receive(EVERYTHING);
    assert.equal(Attributes.MessageGroupId, "shop-1");
    assert.equal(Attributes.AWSTraceHeader, AWSTraceHeader);
  });

  it("only the accounts that a section names may use it", async () => {
    const [tenant, far] = [await createAccount(daemon), await createBus(there)];
    const lambda = `arn:aws:lambda:us-east-1:${there.account}:function:f`;
    const create = async (at, arn) => subscribe(at, await createBus(at), arn);
    await reload(mapping());
    await refused(create(tenant, lambda), "InvalidInput", /not mapped .* --targets/);
    await refused(create(daemon, remoteArn("sns", "t")), "InvalidInput", /not mapped .* --targets/);

    await reload(mapping({ accounts: tenant.account }));
    await refused(create(daemon, lambda), "InvalidInput", /--targets/);
    await deliverTo(tenant, far, [jsonEntry(1)]);
    assert.equal((await readBus(there, far)).length, 1);
  });

  it("a bad file leaves the map as it was, and a target that is unmapped waits", async () => {
    await reload(mapping());
    const far = await createBus(there);
    const { bus, controls } = await deliverTo(daemon, far, [jsonEntry(1)]);
    const secret = there.credentials.secretAccessKey;
    await reload(`${targetsText(mapping())}${secret}\n`, /stays as it was: .*, line 5: /);
    await publish(daemon, bus, [jsonEntry(2)]);
    await controls.caughtUp();

    await reload("");
    await publish(daemon, bus, [jsonEntry(3)]);
    await waitUntil("the status says why", async () =>
      /not mapped/.test(JSON.stringify(await controls.status())),
    );
    assert.equal((await readBus(there, far)).length, 2);
    await reload(mapping());
    await controls.caughtUp();
    assert.equal((await readBus(there, far)).length, 3);
    assert.ok(!daemon.stderr.includes(secret));
  });

  it("a wrong secret is ACCESS_DENIED", async () => {
    await reload(mapping({ aws_secret_access_key: "wrong" }));
    const [failure] = await failAt(daemon, await createBus(there), [jsonEntry(1)]);
    assert.equal(failure.ErrorCode, "ACCESS_DENIED");
  });

  it("the daemon does not start with a bad file", async (t) => {
    const args = ["--targets", saved(t, "[arn:aws:sqs:]\nendpont = aws\n")];
    assert.match(await new Daemon(t, { args }).startRefused(), /line 2: unknown key; .* endpoint/);
  });
});
