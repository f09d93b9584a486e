// Signed calls, checked by the reference library of Standard Webhooks.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { Webhook as Verifier } from "standardwebhooks";
import { Backups } from "./support/backup.js";
import { ROLE_ARN, createBus, publish, rawEntry, subscribe } from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { FIFO, IN_TURN, STOPPED, atFirst, batching, createRoute } from "./support/route.js";
import { Controls, filtering, retrying } from "./support/subscriber.js";

const newSecret = (bytes = 32) => `whsec_${randomBytes(bytes).toString("base64")}`;
const verify = (secret, { body, headers }) => new Verifier(secret).verify(body, headers);
const signatureHeaders = ({ headers }) =>
  Object.keys(headers).filter((name) => name.startsWith("webhook-"));

async function signedRoute(t, daemon, input, answer, secret = newSecret()) {
  const route = await createRoute(t, daemon, input, answer);
  assert.equal((await route.controls.set({ SigningSecret: secret })).Signed, true);
  return { ...route, secret };
}

describe("webhook signatures", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  for (const bytes of [24, 32, 64]) {
    it(`with a key of ${bytes} bytes cover the exact body, the id and the time`, async (t) => {
      const secret = newSecret(bytes);
      const { bus, webhook } = await signedRoute(t, daemon, IN_TURN, undefined, secret);
      const [{ EventId }] = await publish(daemon, bus, [rawEntry('{ "name":\n"Zoë 📦" }')]);
      const [call] = await webhook.waitForCalls(1);

      assert.deepEqual(verify(secret, call), { name: "Zoë 📦" });
      assert.equal(call.headers["webhook-id"], EventId);
      const withHeader = (name, value) => ({
        ...call,
        headers: { ...call.headers, [name]: value },
      });
      for (const forged of [
        { ...call, body: JSON.stringify(call.json) },
        withHeader("webhook-id", "other"),
        withHeader("webhook-timestamp", `${call.headers["webhook-timestamp"] - 1}`),
      ]) {
        assert.throws(() => verify(secret, forged), /No matching signature/);
      }
      assert.throws(() => verify(newSecret(), call), /No matching signature/);
    });
  }

  it("give each batch an id of its own, which is no event's", async (t) => {
    const { put, webhook, secret } = await signedRoute(t, daemon, { ...FIFO, ...batching(2, 300) });
    const published = await put(1, 2, 3, 4);
    const calls = await webhook.waitForCalls(2);

    assert.deepEqual(
      calls.flatMap((call) => verify(secret, call)),
      [1, 2, 3, 4],
    );
    const ids = [...calls.map((c) => c.headers["webhook-id"]), ...published.map((e) => e.EventId)];
    assert.equal(new Set(ids).size, 6);
  });

  it("give another id to a batch that a restore has left with other events", async (t) => {
    const [node, backups] = [await startDaemon(t), new Backups(t)];
    const { put, webhook, controls, secret } = await signedRoute(t, node, { ...FIFO, ...STOPPED });
    await put("kept");
    await backups.take(node);
    await put("lost");
    await controls.resume();
    await webhook.waitForCalls(1);
    await node.kill();
    rmSync(node.data, { recursive: true });
    await backups.restore(node.data);
    await node.start();
    await put("new");
    await controls.resume();
    const [before, after] = await webhook.waitForCalls(2);

    assert.deepEqual(verify(secret, before), ["kept", "lost"]);
    assert.deepEqual(verify(secret, after), ["kept", "new"]);
    assert.notEqual(after.headers["webhook-id"], before.headers["webhook-id"]);
  });

  it("keep the id on a retry, with a new time", async (t) => {
    const answer = atFirst({ status: 503, headers: { "Retry-After": "1" } });
    const { put, webhook, secret } = await signedRoute(t, daemon, IN_TURN, answer);
    await put("a");
    const [first, retry] = await webhook.waitForCalls(2);

    assert.equal(verify(secret, retry), "a");
    assert.equal(retry.headers["webhook-id"], first.headers["webhook-id"]);
    assert.ok(retry.headers["webhook-timestamp"] - first.headers["webhook-timestamp"] >= 1);
  });

  it("start, change and stop with the secret", async (t) => {
    const { put, webhook, controls } = await createRoute(t, daemon, IN_TURN);
    for (const SigningSecret of [undefined, newSecret(), newSecret(), ""]) {
      assert.equal((await controls.set({ SigningSecret })).Signed, Boolean(SigningSecret));
      await put("a");
      await controls.caughtUp();
      const call = webhook.calls.at(-1);
      if (SigningSecret) assert.equal(verify(SigningSecret, call), "a");
      else assert.deepEqual(signatureHeaders(call), []);
    }
  });

  it("survive updates and a kill, with the secret never returned or logged", async (t) => {
    const own = await startDaemon(t);
    const input = { ...IN_TURN, ...retrying(0) };
    const { put, webhook, controls, secret } = await signedRoute(t, own, input, () => 401);
    const shown = [
      await controls.update({ LogConfiguration: { Level: "INFO", IncludePayload: "FULL" } }),
      await controls.set({ MaxConcurrency: 2 }),
    ];
    await own.kill();
    shown.push(own.stdout, own.stderr);
    await own.start();
    await put("a");
    shown.push(await controls.waitForFailures(1), await controls.status());
    shown.push(await controls.settings(), await controls.describe());
    shown.push(await own.client.listSubscribers({}));
    await own.stop();
    shown.push(own.stdout, own.stderr, webhook.calls[0].headers);
    shown.push(readFileSync(join(own.data, "logs/subscribers.jsonl"), "utf8"));

    assert.equal(verify(secret, webhook.calls[0]), "a");
    assert.ok(!JSON.stringify(shown).includes(secret.slice("whsec_".length, -1)));
  });

  it("need a well-formed secret, which a refusal does not repeat", async (t) => {
    const { controls } = await createRoute(t, daemon);
    for (const SigningSecret of [
      newSecret().slice("whsec_".length),
      newSecret(23),
      newSecret(65),
      newSecret(200),
      `whsec_${"not base64!".repeat(4)}`,
    ]) {
      const attempt = controls.set({ SigningSecret });
      const { message } = await refused(attempt, "InvalidInput", /SigningSecret/i);
      assert.ok(!message.includes(SigningSecret.slice(8, 24)), message);
    }
    assert.equal((await controls.settings()).Signed, false);
  });

  it("are refused beside a header of theirs, even one of an older filter version", async (t) => {
    const InvokeConfiguration = { HttpParameters: { HeaderParameters: { "webhook-id": "x" } } };
    const input = { ...IN_TURN, ...STOPPED, InvokeConfiguration };
    const { put, controls, received } = await createRoute(t, daemon, input);
    const sign = () => controls.set({ SigningSecret: newSecret() });
    await refused(sign(), "InvalidInput", /webhook-id/);
    await put({ n: 0 });
    await controls.update({
      ...filtering({ DATA: { n: [1] } }),
      InvokeConfiguration: { RoleArn: ROLE_ARN },
    });
    await refused(sign(), "InvalidInput", /webhook-id/);

    await put({ n: 1 });
    await controls.resume();
    assert.deepEqual(await received(), [{ n: 0 }, { n: 1 }]);
  });

  it("are refused for a target bus", async () => {
    const arn = await subscribe(daemon, await createBus(daemon), await createBus(daemon));
    const attempt = new Controls(daemon, arn).set({ SigningSecret: newSecret() });
    await refused(attempt, "InvalidInput", /SigningSecret/);
  });
});
