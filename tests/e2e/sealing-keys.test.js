// Named master keys: choosing, changing and rotating them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, it } from "node:test";
import { createAccount } from "./support/accounts.js";
import { FROM_HORIZON, createBus, range, readData } from "./support/bus.js";
import { ACCOUNT, REGION } from "./support/client.js";
import { refused } from "./support/expect.js";
import { Machine } from "./support/faults-machine.js";
import {
  changeKeyring,
  daemonWithKeys,
  newVersion,
  rewrapAll,
  sealedBy,
  usesOf,
} from "./support/keyring.js";
import { plantSecrets } from "./support/markers.js";
import { rejected } from "./support/queue-wire.js";
import { bodiesOf, createQueue } from "./support/queue.js";
import { FIFO, publishInOrder, subscribeWebhook } from "./support/route.js";
import { defer, suiteScope } from "./support/scope.js";
import { callTrestle } from "./support/signed.js";
import { waitUntil } from "./support/wait.js";

const kmsArn = (resource, account = ACCOUNT) => `arn:aws:kms:${REGION}:${account}:${resource}`;
const rotateDataKey = (caller, ResourceArn) =>
  callTrestle(caller, "RotateDataKey", { ResourceArn });

describe("a named key", { concurrency: true }, () => {
  const daemon = daemonWithKeys(suiteScope(), "payments");
  before(() => daemon.start());
  const keyOf = async (EventBusArn, { client } = daemon) =>
    (await client.describeEventBus({ EventBusArn })).EncryptionConfiguration?.KmsKeyIdentifier;

  it("is given by name, alias or ARN, and a bus echoes its ARN", async () => {
    const forms = ["payments", "alias/payments", kmsArn("key/payments"), kmsArn("alias/payments")];
    for (const form of forms) {
      assert.equal(await keyOf(await createBus(daemon, sealedBy(form))), kmsArn("key/payments"));
      const queue = await createQueue(daemon, { KmsMasterKeyId: form });
      assert.equal((await queue.attributes()).KmsMasterKeyId, form);
    }
    const shop = await createAccount(daemon);
    const bus = await createBus(shop, sealedBy("payments"));
    assert.equal(await keyOf(bus, shop), kmsArn("key/payments", shop.account));
  });

  it("stays through other updates, and an empty block goes back to the cluster key", async () => {
    const EventBusArn = await createBus(daemon, sealedBy("payments"));
    await daemon.client.updateEventBus({ EventBusArn, Description: "changed" });
    assert.equal(await keyOf(EventBusArn), kmsArn("key/payments"));
    await daemon.client.updateEventBus({ EventBusArn, EncryptionConfiguration: {} });
    assert.equal(await keyOf(EventBusArn), undefined);
    assert.equal(await keyOf(await createBus(daemon)), undefined);
  });

  it("is not needed for AWS's own aliases", async () => {
    await publishInOrder(daemon, await createBus(daemon, sealedBy("alias/aws/events")), [1]);
    await (await createQueue(daemon, { KmsMasterKeyId: "alias/aws/sqs" })).send("1");
  });

  it("is refused if the keyring lacks it", async () => {
    const [EventBusArn, queue] = [await createBus(daemon), await createQueue(daemon)];
    for (const name of ["absent", "alias/absent", "keyring/payments", kmsArn("key/absent")]) {
      const updating = daemon.client.updateEventBus({ EventBusArn, ...sealedBy(name) });
      await refused(updating, "InvalidInput", /key/i);
      await refused(createBus(daemon, sealedBy(name)), "InvalidInput", /key/i);
      await rejected(queue.set({ KmsMasterKeyId: name }), "InvalidAttributeValue");
      await rejected(createQueue(daemon, { KmsMasterKeyId: name }), "InvalidAttributeValue");
    }
    assert.equal(await keyOf(EventBusArn), undefined);
  });
});

/** Publishes to a bus and sends to a queue, both under `key`, until `finish()` gives the count. */
async function startLoad(t, daemon, key) {
  const bus = await createBus(daemon, sealedBy(key));
  const queue = await createQueue(daemon, { KmsMasterKeyId: key });
  let [count, isStopping] = [0, false];
  const running = (async () => {
    for (; !isStopping; count++)
      await Promise.all([publishInOrder(daemon, bus, [count]), queue.send(`${count}`)]);
  })();
  running.catch(() => {});
  const finish = () => ((isStopping = true), running);
  defer(t, finish);
  return {
    ...{ bus, queue, finish },
    progress() {
      const goal = count + 2;
      return Promise.race([
        running,
        waitUntil("the load has got on", () => isStopping || count >= goal),
      ]);
    },
    async assertComplete() {
      assert.deepEqual(await readData(daemon, bus), range(count));
      assert.deepEqual(bodiesOf(await queue.take(count)), range(count).map(String));
      const { received } = await subscribeWebhook(t, daemon, bus, { ...FIFO, ...FROM_HORIZON });
      assert.deepEqual(await received(), range(count));
    },
  };
}

describe("under load", { concurrency: true }, () => {
  it("buses and queues change their keys, and the old one can then go", async (t) => {
    const daemon = await daemonWithKeys(t, "old").start();
    const load = await startLoad(t, daemon, "old");
    await changeKeyring(daemon, "add", "new");
    for (const key of ["new", "", "old", "new"]) {
      await load.progress();
      await Promise.all([load.bus, load.queue.arn].map((arn) => rotateDataKey(daemon, arn)));
      await load.progress();
      await daemon.client.updateEventBus({ EventBusArn: load.bus, ...sealedBy(key || undefined) });
      await load.queue.set({ KmsMasterKeyId: key });
    }
    assert.deepEqual(await usesOf(daemon, "old"), [["NEWEST", 0]]);
    assert.deepEqual(await usesOf(daemon, "new"), [["NEWEST", 2]]);
    await changeKeyring(daemon, "takeAway", "old");
    await load.progress();
    await load.finish();
    await daemon.killAndRestart();
    await load.assertComplete();
  });

  for (const [name, restart] of [
    ["payments", "killAndRestart"],
    ["cluster", "killAndRestart"],
    ["cluster", "restart"],
  ]) {
    it(`the ${name} key is rotated, and ${restart} needs only the new version`, async (t) => {
      const daemon = await daemonWithKeys(t, "payments").start();
      const { readBack } = await plantSecrets(t, daemon);
      const stored = await readBack();
      const load = await startLoad(t, daemon, name === "cluster" ? "alias/aws/events" : name);
      await load.progress();
      const [[, count]] = await usesOf(daemon, name);

      await changeKeyring(daemon, "add", name);
      await load.progress();
      await rewrapAll(daemon);
      assert.deepEqual(Object.fromEntries(await usesOf(daemon, name)), { OLDER: 0, NEWEST: count });
      await changeKeyring(daemon, "keepNewest", name);
      await load.progress();
      await load.finish();

      await daemon[restart]();
      await load.assertComplete();
      assert.deepEqual(await readBack(), stored);
    });
  }

  it("the cluster key is rotated between runs", async (t) => {
    const daemon = await daemonWithKeys(t).start();
    const load = await startLoad(t, daemon, "cluster");
    await load.progress();
    await load.finish();
    await daemon.kill();
    daemon.keyring.add("cluster");
    await rewrapAll(await daemon.start());
    await daemon.kill();
    daemon.keyring.keepNewest("cluster");
    await daemon.start();
    await load.assertComplete();
  });

  it("a keyring that cannot be used is reported, and changes nothing", async (t) => {
    const daemon = await daemonWithKeys(t, "payments").start();
    const load = await startLoad(t, daemon, "payments");
    const { keyring } = daemon;
    keyring.takeAway("payments");
    writeFileSync(keyring.fileOf("broken"), "half-a-secret\n", { mode: 0o600 });
    daemon.signal("SIGHUP");
    await daemon.logged(/broken\.key/);
    await load.progress();

    keyring.takeAway("broken");
    keyring.takeAway("cluster");
    daemon.signal("SIGHUP");
    await daemon.logged(/broken\.key[^]*cluster/);
    await load.progress();
    await load.finish();
    await load.assertComplete();
    assert.doesNotMatch(daemon.stderr, /reloaded the keyring|half-a-secret/);
  });
});

it("a key file that was copied in without a sync outlasts a power cut", async (t) => {
  const machine = new Machine(t);
  const daemon = await machine.daemon.start(machine.recorded());
  const copy = "fs.writeFileSync(process.argv[1], process.argv[2], { mode: 0o600 })";
  const file = join(daemon.data, "keyring/payments.key");
  execFileSync(process.execPath, ["-e", copy, file, newVersion()], machine.recorded());
  await daemon.reload(/reloaded the keyring/);
  const bus = await createBus(daemon, sealedBy("payments"));
  await publishInOrder(daemon, bus, [1]);
  await daemon.kill();
  machine.cutPower("all");
  assert.deepEqual(await readData(await daemon.start(), bus), [1]);
});
