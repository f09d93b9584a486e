import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { createBus, jsonEntry, publish, readData, subscribe } from "./support/bus.js";
import { ROOT_KEY, sdkClient } from "./support/client.js";
import { assertServes } from "./support/connection.js";
import { Daemon, startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { temporaryFolder } from "./support/scope.js";
import { call, send } from "./support/signed.js";
import { waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const keyInEnvironment = (id, secret) => ({
  env: { TRESTLE_ROOT_ACCESS_KEY_ID: id, TRESTLE_ROOT_SECRET_ACCESS_KEY: secret },
});
const NO_KEY = keyInEnvironment(undefined, undefined);

const modeOf = (path) => (statSync(path).mode & 0o777).toString(8);
const credentialsPath = (daemon) => join(daemon.data, "credentials");

function generatedKey(daemon) {
  const text = readFileSync(credentialsPath(daemon), "utf8");
  assert.match(text, /^\[default\]$/m);
  return {
    accessKeyId: /^aws_access_key_id ?= ?(\S{16,})$/m.exec(text)[1],
    secretAccessKey: /^aws_secret_access_key ?= ?(\S{32,})$/m.exec(text)[1],
  };
}

describe("the first start", { concurrency: true }, () => {
  it("generates a key that the SDK finds through AWS_SHARED_CREDENTIALS_FILE", async (t) => {
    const daemon = await startDaemon(t, NO_KEY);
    process.env.AWS_SHARED_CREDENTIALS_FILE = credentialsPath(daemon);
    const client = sdkClient(daemon.url, { credentials: undefined });

    assert.equal((await client.createEventBus({ Name: "orders" })).Name, "orders");
    await refused(daemon.client.listEventBuses({}), "UnrecognizedClient");
  });

  it("makes a journal of 64 MiB, which --journal-size cannot shrink later", async (t) => {
    const daemon = await startDaemon(t, { journalBytes: null });
    await daemon.stop();
    assert.equal(statSync(join(daemon.data, "journal/3")).size, 16 << 20);
    const refusal = await daemon.startRefused({ journalBytes: 32 << 20 });
    assert.match(refusal, /journal has 64 MiB, and --journal-size cannot shrink it/);
  });

  it("says where it serves and how to use the key, but not the secret", async (t) => {
    const daemon = await startDaemon(t, NO_KEY);
    await daemon.stop();

    assert.match(daemon.stdout, /^Trestle is ready at http:\/\/127\.0\.0\.1:[1-9]\d*$/m);
    assert.match(daemon.stdout, /AWS_SHARED_CREDENTIALS_FILE=/);
    assert.ok(daemon.stdout.includes(credentialsPath(daemon)), daemon.stdout);
    assert.ok(!(daemon.stdout + daemon.stderr).includes(generatedKey(daemon).secretAccessKey));
  });

  it("keeps the folder and the key private, whatever the umask", async (t) => {
    const wrapper = ["sh", "-c", 'umask 0 && exec "$@"', "sh"];
    const daemon = await startDaemon(t, { ...NO_KEY, wrapper });

    assert.equal(modeOf(daemon.data), "700");
    assert.equal(modeOf(credentialsPath(daemon)), "600");
  });

  it("gives each installation its own key, and keeps it", async (t) => {
    const [daemon, other] = [await startDaemon(t, NO_KEY), await startDaemon(t, NO_KEY)];
    const credentials = generatedKey(daemon);
    assert.notEqual(generatedKey(other).accessKeyId, credentials.accessKeyId);
    assert.notEqual(generatedKey(other).secretAccessKey, credentials.secretAccessKey);

    await daemon.killAndRestart();
    assert.deepEqual(generatedKey(daemon), credentials);
    assert.deepEqual(await call(daemon, "ListEventBuses", {}, { credentials }), { EventBuses: [] });
  });

  it("takes a key from the environment, and needs it there only once", async (t) => {
    const daemon = await startDaemon(t);
    await assertServes(daemon);

    await daemon.restart(NO_KEY);
    await assertServes(daemon);
    await daemon.stop();
    assert.equal(daemon.stdout, `Trestle is ready at ${daemon.url}\n`);
  });

  it("refuses half a key", async (t) => {
    const stderr = await new Daemon(t, keyInEnvironment("ONLYANID", undefined)).startRefused();
    assert.match(stderr, /TRESTLE_ROOT_SECRET_ACCESS_KEY/);
  });
});

describe("any start", { concurrency: true }, () => {
  it("answers /ready without a signature", async (t) => {
    assert.equal((await send(await startDaemon(t), { path: "/ready" })).status, 200);
  });

  it("refuses a root key that differs from the first, without showing either", async (t) => {
    const daemon = await startDaemon(t);
    await daemon.stop();

    const secret = "another-secret-0123456789abcdefghijklmno";
    const stderr = await daemon.startRefused(keyInEnvironment(ROOT_KEY.accessKeyId, secret));
    assert.match(stderr, /TRESTLE_ROOT_/);
    assert.ok(!stderr.includes(secret) && !stderr.includes(ROOT_KEY.secretAccessKey));
    await assertServes(await daemon.start());
  });

  it("refuses a folder that another daemon uses, and leaves that one unharmed", async (t) => {
    const first = await startDaemon(t);
    const bus = await createBus(first);
    await publish(first, bus, [jsonEntry("before")]);

    const stderr = await new Daemon(t, { data: first.data }).startRefused();
    assert.ok(stderr.includes(first.data), stderr);

    await publish(first, bus, [jsonEntry("after")]);
    await first.killAndRestart();
    assert.deepEqual(await readData(first, bus), ["before", "after"]);
  });

  it("refuses a port that is taken", async (t) => {
    const listen = `127.0.0.1:${(await startWebhook(t)).port}`;
    const stderr = await new Daemon(t, { listen }).startRefused();
    assert.ok(stderr.includes(listen), stderr);
    assert.match(stderr, /in use/i);
  });

  it("refuses a data folder that is a file, and leaves the file alone", async (t) => {
    const data = join(temporaryFolder(t), "notes");
    writeFileSync(data, "mine", { mode: 0o600 });

    const stderr = await new Daemon(t, { data }).startRefused();
    assert.ok(stderr.includes(data), stderr);
    assert.deepEqual([readFileSync(data, "utf8"), modeOf(data)], ["mine", "600"]);
  });

  for (const args of [
    ["--no-such-option"],
    ["--threads", "many"],
    ["--threads", "-1"],
    ["--idle-timeout", "-1"],
    ["--request-timeout", "0"],
    ["--memory", "255"],
    ["--region", "Not/A:Region"],
  ]) {
    it(`treats ${args.join(" ")} as bad usage`, async (t) => {
      const stderr = await new Daemon(t, { args }).startRefused({}, 2);
      assert.ok(stderr.includes(args[0]), stderr);
    });
  }

  it("puts --region in ARNs and envelopes", async (t) => {
    const daemon = await startDaemon(t, { args: ["--region", "eu-north-1"] });
    const bus = await createBus(daemon);
    await daemon.client.putEvents({
      EventBusArn: bus,
      Entries: [{ Source: "s", DetailType: "d" }],
    });

    assert.match(bus, /^arn:aws:events:eu-north-1:000000000000:event-busv2\//);
    assert.equal((await readData(daemon, bus))[0].region, "eu-north-1");
  });
});

describe("the log", () => {
  it("holds no key, payload or webhook secret, even when calls fail", async (t) => {
    const daemon = await startDaemon(t);
    const webhook = await startWebhook(t, () => 500);
    const bus = await createBus(daemon);
    const url = `${webhook.url.replace("//", "//user:s3cret-password@")}/s3cret-path?s3cret-query`;
    await subscribe(daemon, bus, url, {
      RetryPolicy: { MaxRetryAttempts: 0 },
      InvokeConfiguration: { HttpParameters: { HeaderParameters: { "X-Key": "s3cret-header" } } },
    });

    const credentials = { ...ROOT_KEY, secretAccessKey: "wrong" };
    await refused(call(daemon, "ListEventBuses", {}, { credentials }), "InvalidSignature");
    const entry = jsonEntry("s3cret-payload", { metadata: { key: "s3cret-metadata" } });
    const [{ EventId }] = await publish(daemon, bus, [entry]);
    await waitUntil("the failure is logged", () => daemon.stderr.includes(EventId));
    await daemon.stop();

    const output = daemon.stdout + daemon.stderr;
    assert.doesNotMatch(output, /s3cret/);
    assert.ok(!output.includes(ROOT_KEY.secretAccessKey));
  });
});
