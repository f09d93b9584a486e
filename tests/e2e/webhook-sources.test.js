// Webhook event sources: their credentials, and requests to their URLs.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, it } from "node:test";
import { sign } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";
import { createAccount, createKey, share, updateAccount } from "./support/accounts.js";
import { createBus, range, readBus, readBusText, roleArn, uniqueName } from "./support/bus.js";
import { SECOND, restartAt } from "./support/clock.js";
import { STEADY, sharedCluster } from "./support/cluster.js";
import { sharedDaemon } from "./support/daemon.js";
import { UUID, members, refused } from "./support/expect.js";
import { changeKeyring, daemonWithKeys, sealedBy } from "./support/keyring.js";
import { Markers } from "./support/markers.js";
import { allow, createNeighbours, denied, deny, policy, putPolicy } from "./support/policies.js";
import { inProject } from "./support/scope.js";
import { createSource } from "./support/sources.js";
import { waitUntil } from "./support/wait.js";
import {
  basicAuth,
  callSecrets,
  createWebhookSource,
  hmacAuth,
  tokenAuth,
  webhookEvents,
} from "./support/webhook-source.js";

const TOKEN = "a token";
const MINUTE = 60 * SECOND;
const MiB = 1 << 20;
const FORBIDDEN = { status: 403 };
/** Its white space and its number would not survive being parsed and written again. */
const BODY = '{ "order": 12345678901234567890,\n"note": "größer" }';

/** The configuration that the manual gives under that heading. */
function fromManual(heading) {
  const text = readFileSync(inProject("docs/webhook-sources.md"), "utf8");
  const [, json] = /```json\n(.*?)```/s.exec(text.split(`### ${heading}\n`)[1]);
  const { AuthConfiguration, RoleArn, ...more } = JSON.parse(json).WebhookEventsConfiguration;
  assert.ok(RoleArn);
  return { form: AuthConfiguration.HmacAuthConfiguration, more };
}

const basic = (username, password) => ({
  Authorization: `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`,
});

describe("a webhook source", () => {
  const daemon = sharedDaemon();
  const withToken = (more, owner = daemon) => createWebhookSource(owner, tokenAuth(TOKEN), more);

  it("takes what GitHub's library signs, byte for byte", async () => {
    const { form, more } = fromManual("GitHub");
    const hook = await createWebhookSource(daemon, hmacAuth(form), more);
    const headers = {
      "X-Hub-Signature-256": await sign(await hook.secret(), BODY),
      ...{ "X-GitHub-Event": "push", "X-GitHub-Delivery": randomUUID(), "User-Agent": "Hookshot" },
    };
    const receipt = await hook.post(headers, { body: BODY });
    await hook.post(headers, { body: `${BODY} `, ...FORBIDDEN, why: /No signature .* matches/ });
    const forged = { "X-Hub-Signature-256": await sign("another secret", BODY) };
    await hook.post(forged, { body: BODY, ...FORBIDDEN });
    await hook.post({}, { body: BODY, ...FORBIDDEN, why: /no X-Hub-Signature-256 header/ });
    const again = await hook.post(headers, { body: BODY });
    assert.deepEqual(again, { ...receipt, SuccessCode: "DEDUPLICATED" });

    const [text, ...others] = await readBusText(daemon, hook.bus);
    assert.ok(text.includes(BODY) && others.length === 0, text);
    const { Metadata, SystemMetadata } = JSON.parse(text);
    const delivery = headers["X-GitHub-Delivery"];
    assert.deepEqual(Metadata, { "x-github-delivery": delivery, "x-github-event": "push" });
    assert.equal(SystemMetadata.ContentType, "application/json");
    assert.deepEqual(receipt, {
      EventId: SystemMetadata["aws:EventId"],
      SequenceNumber: SystemMetadata["aws:SequenceNumber"],
      SuccessCode: "PUBLISHED",
    });
  });

  it("takes what Stripe's library signs, while it is fresh", async () => {
    const { form, more } = fromManual("Stripe");
    const hook = await createWebhookSource(daemon, hmacAuth(form), more);
    const secret = "whsec_TheOneThatStripeShowsForTheUrl00";
    await hook.rotate({ HmacSecretValue: secret });
    const header = (input) =>
      Stripe.webhooks.generateTestHeaderString({ payload: BODY, secret, ...input });
    const post = (value, expected) =>
      hook.post({ "Stripe-Signature": value }, { body: BODY, ...expected });

    const timestamp = Math.floor(Date.now() / SECOND);
    await post(header());
    const [, right] = header({ timestamp }).split(",");
    const wrong = header({ timestamp, secret: "whsec_another" });
    await post(`${wrong},${right},v0=00`);
    await post(wrong, { ...FORBIDDEN, why: /No signature/ });
    await post(header({ scheme: "v0" }), FORBIDDEN);
    for (const skew of [-900, 900]) {
      await post(header({ timestamp: timestamp + skew }), { ...FORBIDDEN, why: /300 seconds/ });
    }
    assert.deepEqual(await hook.data(), [JSON.parse(BODY)]);
  });

  it("takes what the Standard Webhooks library signs", async () => {
    const { form, more } = fromManual("Standard Webhooks");
    const hook = await createWebhookSource(daemon, hmacAuth(form), more);
    const signer = new Webhook(await hook.secret());
    const headersOf = (id, time = new Date()) => ({
      "webhook-id": id,
      "webhook-timestamp": Math.floor(time / SECOND),
      "webhook-signature": `v1a,AAAA ${signer.sign(id, time, BODY)}`,
    });
    const post = (headers, expected) => hook.post(headers, { body: BODY, ...expected });

    for (const id of ["msg_1", "msg_2", "msg_1"]) await post(headersOf(id));
    await post({ ...headersOf("msg_3"), "webhook-id": "msg_4" }, FORBIDDEN);
    await post(headersOf("msg.5"), { ...FORBIDDEN, why: /dot/ });
    await post(headersOf("msg_6", new Date(Date.now() - 6 * MINUTE)), FORBIDDEN);
    const ids = (await readBus(daemon, hook.bus)).map(({ Metadata }) => Metadata["webhook-id"]);
    assert.deepEqual(ids, ["msg_1", "msg_2"]);
  });

  it("takes its token, and without deduplication keeps every request", async () => {
    const hook = await withToken({ MetadataHttpHeaders: ["X-Tag", "X-Absent"] });
    for (const body of ["1", "1"])
      await hook.post({ "x-token": TOKEN, "x-tag": ["a", "b"] }, { body });
    for (const wrong of ["", "a toke", "a token!"]) await hook.postToken(wrong, FORBIDDEN);
    const events = (await readBus(daemon, hook.bus)).map(({ Data, Metadata }) => [Data, Metadata]);
    assert.deepEqual(events, Array(2).fill([1, { "x-tag": "a, b" }]));
  });

  it("takes Basic credentials, given or generated, and rotates only the password", async () => {
    const given = basicAuth({ Username: "shop", Password: 'pä:ss "word"' });
    const hook = await createWebhookSource(daemon, given);
    await hook.post(basic("shop", 'pä:ss "word"'));
    await hook.post(basic("shot", 'pä:ss "word"'), FORBIDDEN);
    await hook.post(basic("shop", "pä"), FORBIDDEN);
    assert.deepEqual(JSON.parse(await hook.secret()), {
      username: "shop",
      password: 'pä:ss "word"',
    });

    const generated = await createWebhookSource(daemon, basicAuth());
    const { username, password } = JSON.parse(await generated.secret());
    await generated.post(basic(username, password));
    await generated.rotate({ BasicHttpPassword: "the next" });
    await generated.post(basic(username, "the next"));
  });

  it("says why it refuses a request, and stores nothing of it", async () => {
    const hook = await withToken();
    const refuses = (status, why, request) => hook.postToken(TOKEN, { status, why, ...request });
    for (const method of ["GET", "PUT"]) await refuses(400, /only POST/, { method, body: "" });
    for (const body of ["", "a=1", "{}{}", Buffer.from([34, 255, 34])]) {
      await refuses(400, /not valid JSON/, { body });
    }
    const text = (bytes) => `"${"x".repeat(bytes - 2)}"`;
    await refuses(400, /maximum size of 1048576/, { body: text(MiB + 1) });
    const declared = { "Content-Length": 3 * MiB };
    await hook.post(declared, { status: 400, why: /maximum size/, body: "" });
    const packed = { "X-Token": TOKEN, "Content-Encoding": "gzip" };
    await hook.post(packed, { status: 400, why: /Content-Encoding/ });

    const other = await createSource(daemon, hook.bus);
    const [, , account, name, key] = hook.path.split("/");
    for (const rest of [
      ...["", account, `${account}/${name}`, `${account}/${name}/`, `${account}/${name}/${key}/`],
      ...[`${account}/${name}/${"0".repeat(32)}`, `${account}/${other.Name}/${key}`],
      `111111111111/${name}/${key}`,
    ]) {
      await refuses(404, /^No webhook has this URL$/, { path: `/webhooks/${rest}` });
    }
    assert.deepEqual(await hook.data(), []);

    const dressed = { "Content-Type": "application/x-www-form-urlencoded", "X-Token": TOKEN };
    await hook.post(dressed, { body: "payload=%7B%7D", status: 400, why: /is a form.*application/ });
    await hook.post(dressed, { body: '{"a":"b=c"', status: 400, why: /not valid JSON/ });
    await hook.post(dressed, { body: "", status: 400, why: /not valid JSON/ });
    await hook.post(dressed, { body: text(MiB), path: `${hook.path}?Action=ListQueues` });
  });

  it("reads back as it was written but for its credentials, and keeps its URL", async () => {
    const { form } = fromManual("Stripe");
    const more = {
      ...{ KmsKeyIdentifier: "", MetadataHttpHeaders: ["X-B", "x-a"] },
      LogConfiguration: { Level: "OFF", IncludePayload: "FULL" },
      DeduplicationConfiguration: { DeduplicationType: "CONTENT_BASED" },
    };
    for (const [given, shown] of [
      [tokenAuth(TOKEN), tokenAuth()],
      [basicAuth({ Username: "shop", Password: TOKEN }), basicAuth()],
      [hmacAuth(form, { SecretValue: TOKEN.repeat(3) }), hmacAuth(form)],
    ]) {
      const input = { Name: uniqueName("hook"), ClientToken: randomUUID() };
      const hook = await createWebhookSource(daemon, given, { input, ...more });
      assert.match(hook.url, RegExp(`^${daemon.url}/webhooks/0{12}/${input.Name}/[a-z0-9]{32}$`));
      assert.match(hook.arn, /:event-sourcev2\/webhook\/hook-\d+\/[a-z0-9]{25}$/);
      assert.deepEqual(
        await createWebhookSource(daemon, given, { input, bus: hook.bus, ...more }),
        hook,
      );

      const { Configuration } = await hook.call("describeEventSource");
      assert.deepEqual(Configuration, webhookEvents(daemon, shown, more));
      const secret = await hook.secret();
      await hook.call("updateEventSource", { Configuration });
      const { EventSourceDetails } = await hook.call("describeEventSource");
      const WebhookDetails = { WebhookUrl: hook.url, SecretArn: hook.secretArn };
      assert.deepEqual(EventSourceDetails, { WebhookDetails });
      assert.equal(await hook.secret(), secret);
      const { EventSources } = await daemon.client.listEventSources({ EventBusArn: hook.bus });
      assert.equal(EventSources[0].Type, "WEBHOOK_EVENTS");
    }
  });

  it("follows an update, which cannot touch its credentials", async () => {
    const hook = await withToken();
    const update = (auth, more) =>
      hook.call("updateEventSource", { Configuration: webhookEvents(daemon, auth, more) });
    await refused(update(tokenAuth("another")), "InvalidInput", /RotateWebhookCredentials/);
    await refused(update(basicAuth()), "InvalidInput", /cannot be changed/);
    const leaking = { MetadataHttpHeaders: ["x-token"] };
    await refused(update(tokenAuth(), leaking), "InvalidInput", /holds a credential/);
    await update({ StaticTokenAuthConfiguration: { TokenHttpHeader: "Authorization" } });
    await hook.postToken(TOKEN, FORBIDDEN);
    await hook.post({ Authorization: TOKEN });
  });

  it("is not made with what it cannot honour, or with a role that is not the caller's to pass", async () => {
    const bus = await createBus(daemon);
    const short = hmacAuth(fromManual("GitHub").form, { SecretValue: "too short" });
    await refused(createWebhookSource(daemon, short, { bus }), "InvalidInput", /16 to 512 bytes/);
    await refused(withToken({ bus, KmsKeyIdentifier: "k" }), "InvalidInput", /KmsKeyIdentifier/);
    await refused(withToken({ bus, RoleArn: roleArn("1".repeat(12)) }), "AccessDenied", /RoleArn/);
    const key = await createKey(await createAccount(daemon), {
      Policy: policy(allow(null, "events:*")),
    });
    await denied(withToken({}, key), "iam:PassRole");
  });

  it("rotates once for each client token, and keeps only the secret before", async () => {
    const hook = await withToken();
    const ClientToken = randomUUID();
    assert.deepEqual(members(await hook.rotate(undefined, ClientToken)), {
      SecretArn: hook.secretArn,
    });
    const second = await hook.secret();
    assert.match(second, /^[a-z0-9]{50}$/);
    for (const token of [TOKEN, second]) await hook.postToken(token);

    const third = { StaticTokenSecretValue: "the third" };
    await hook.rotate(third);
    await hook.rotate(undefined, ClientToken);
    await refused(hook.rotate(third, ClientToken), "IdempotentParameterMismatch");
    const misfit = hook.rotate({ BasicHttpPassword: "a password" });
    await refused(misfit, "InvalidInput", /must have StaticTokenSecretValue/);
    await hook.postToken(TOKEN, FORBIDDEN);
    for (const token of [second, "the third"]) await hook.postToken(token);

    const { EventSourceArn } = await createSource(daemon, hook.bus);
    await refused(hook.call("rotateWebhookCredentials", { EventSourceArn }), "InvalidInput");
  });

  it("can be rotated 100 times in 8 hours", async () => {
    const hook = await withToken();
    for (const n of range(100)) await hook.rotate(undefined, `rotation-${n}`);
    await refused(hook.rotate(), "LimitExceeded", /100 times in 8 hours/);
    await hook.rotate(undefined, "rotation-0");
  });

  it("has its secret read by Secrets Manager's client, by ARN, name, stage or version", async () => {
    const hook = await withToken();
    const get = (input) =>
      callSecrets(daemon, "getSecretValue", { SecretId: hook.secretArn, ...input });
    const missing = (input) => assert.rejects(get(input), { name: "ResourceNotFoundException" });
    const first = members(await get());
    const { Name, VersionId, CreatedDate } = first;
    assert.match(VersionId, UUID);
    assert.equal(hook.secretArn, `arn:aws:secretsmanager:us-east-1:000000000000:secret:${Name}`);
    assert.deepEqual(first, {
      ...{ ARN: hook.secretArn, Name, VersionId, CreatedDate },
      ...{ SecretString: TOKEN, VersionStages: ["AWSCURRENT"] },
    });
    assert.deepEqual(members(await get({ SecretId: Name })), first);
    await missing({ VersionStage: "AWSPREVIOUS" });

    await hook.rotate();
    for (const input of [{ VersionStage: "AWSPREVIOUS" }, { VersionId }]) {
      assert.deepEqual(members(await get(input)), { ...first, VersionStages: ["AWSPREVIOUS"] });
    }
    await missing({ VersionId, VersionStage: "AWSCURRENT" });
    for (const SecretId of ["other", "arn:", `${Name}0`]) await missing({ SecretId });
    await assert.rejects(callSecrets(daemon, "listSecrets", {}), /ListSecrets .* not supported/);
    await hook.call("deleteEventSource");
    await missing();
  });

  it("keeps its secret from every preset, and from a key with only events' actions", async () => {
    const owner = await createAccount(daemon);
    const { secretArn: SecretId } = await withToken({}, owner);
    const presets = ["read-only", "publish-only", "consume-only"].map((Preset) => ({ Preset }));
    for (const input of [...presets, { Policy: policy(allow(null, "events:*")) }]) {
      const read = callSecrets(await createKey(owner, input), "getSecretValue", { SecretId });
      await assert.rejects(read, /not authorized to perform: secretsmanager:GetSecretValue/);
    }
  });

  it("needs another account's grant at each request, and ends when it is revoked", async () => {
    const { owner, guest, bus } = await createNeighbours(daemon);
    await putPolicy(owner, bus, allow(guest, ["events:CreateEventSource", "events:PutRawEvents"]));
    const hook = await withToken({ bus }, guest);
    await hook.postToken(TOKEN, { ...FORBIDDEN, why: /perform: events:PutWebhookEvents/ });
    await share(owner, bus, guest);
    await hook.postToken(TOKEN);
    await share(owner, bus, guest, "none");
    await hook.postToken(TOKEN, FORBIDDEN);
    await putPolicy(owner, bus, allow(roleArn(guest.account), "events:PutWebhookEvents"));
    await hook.postToken(TOKEN);

    await owner.client.revokeResource({ Arn: hook.arn });
    await hook.postToken(TOKEN, { ...FORBIDDEN, why: /revoked/ });
    await refused(hook.rotate(), "InvalidState");
    assert.equal((await readBus(owner, bus)).length, 2);
    await hook.call("deleteEventSource");
    await hook.postToken(TOKEN, { status: 404 });
  });

  it("meets the conditions of its bus's policy with the request's own facts", async () => {
    const hook = await withToken({ MetadataHttpHeaders: ["X-Kind"] });
    const ban = deny("*", "events:PutWebhookEvents", {
      StringEquals: { "events:Metadata/x-kind": "test", "aws:SourceArn": hook.arn },
      IpAddress: { "aws:SourceIp": "127.0.0.0/8" },
      Bool: { "events:eventBusInvocation": "false" },
    });
    await putPolicy(daemon, hook.bus, ban);
    await hook.post({ "X-Token": TOKEN, "X-Kind": "live" });
    await hook.post({ "X-Token": TOKEN, "X-Kind": "test" }, { ...FORBIDDEN, why: /explicit deny/ });
  });

  it("stops while its account is disabled", async () => {
    const owner = await createAccount(daemon);
    const hook = await withToken({}, owner);
    await updateAccount(owner, { Enabled: false });
    await hook.postToken(TOKEN, { ...FORBIDDEN, why: /disabled/ });
    await updateAccount(owner, { Enabled: true });
    await hook.postToken(TOKEN);
  });

  for (const quota of ["MaxRequestsPerSecond", "MaxEventsPerSecond", "MaxStorageBytes"]) {
    it(`answers 429 over its account's ${quota}, but only to a sender with the secret`, async () => {
      const owner = await createAccount(daemon);
      const hook = await withToken({}, owner);
      await updateAccount(owner, { Quotas: { [quota]: 1 } });
      const request = { method: "POST", headers: { "X-Token": TOKEN }, body: "{}" };
      const refusal = await waitUntil("a request is refused", async () => {
        const replies = await Promise.all(range(4).map(() => fetch(hook.url, request)));
        return replies.find(({ status }) => status !== 200);
      });
      assert.deepEqual([refusal.status, refusal.headers.get("retry-after")], [429, "1"]);
      assert.match((await refusal.json()).message, RegExp(quota));
      await hook.postToken("a guess", FORBIDDEN);
    });
  }
});

it("a webhook source outlasts a crash and a lost key, and shows no secret on the way", async (t) => {
  const daemon = daemonWithKeys(t, "orders");
  await daemon.start({ args: [...daemon.keyring.args, "--public-url", "https://Hooks.example/"] });
  const markers = new Markers();
  const bus = await createBus(daemon, sealedBy("orders"));
  const [first, Username, Password] = ["a token", "a user", "a password"].map((n) =>
    markers.text(n),
  );
  const hook = await createWebhookSource(daemon, tokenAuth(first), { bus });
  assert.equal(hook.url, `https://hooks.example${hook.path}`);
  markers.note("the URL", hook.path.slice(-32));
  await createWebhookSource(daemon, basicAuth({ Username, Password }), { bus });
  const SecretValue = markers.text("an HMAC key");
  await createWebhookSource(daemon, hmacAuth(fromManual("GitHub").form, { SecretValue }), { bus });

  await changeKeyring(daemon, "takeAway", "orders");
  await hook.postToken(first, { status: 503, why: /orders/ });
  await changeKeyring(daemon, "putBack", "orders");

  const began = Date.now();
  await hook.rotate();
  const ended = Date.now();
  const second = markers.note("a generated token", await hook.secret());
  await hook.postToken(markers.text("a wrong token"), FORBIDDEN);
  await hook.postToken(second, { body: "1" });
  markers.assertHidden(daemon);

  await restartAt(daemon, began + 13 * MINUTE, "kill");
  await hook.postToken(first, { body: "2" });
  await restartAt(daemon, ended + 15 * MINUTE + SECOND);
  await hook.postToken(first, FORBIDDEN);
  await hook.postToken(second, { body: "3" });
  assert.deepEqual(await hook.data(), [1, 2, 3]);
  markers.assertHidden(daemon);
});

describe("a webhook source in a cluster", () => {
  const cluster = sharedCluster({ proxied: true, ...STEADY });

  it("is as the leader has it, at a follower that has not yet heard", async () => {
    const [leader, follower] = await cluster.roles();
    const owner = await createAccount(leader);
    const bus = await createBus(owner);
    let hook;
    async function postAfter(change, token, expected) {
      await follower.client.listEventBuses({});
      cluster.network.cutOneWay(leader, follower);
      await change();
      const healed = follower
        .readiness()
        .then(() => follower.readiness())
        .then(() => cluster.network.heal());
      await Promise.all([hook.postToken(token, { at: follower, ...expected }), healed]);
    }
    const create = async () => (hook = await createWebhookSource(owner, tokenAuth(TOKEN), { bus }));
    const rotate = (StaticTokenSecretValue) => () => hook.rotate({ StaticTokenSecretValue });
    const enable = (Enabled) => () => updateAccount(owner, { Enabled });

    await postAfter(create, TOKEN, { body: "1" });
    await postAfter(rotate("second"), "second", { body: "2" });
    await postAfter(rotate("the third"), TOKEN, FORBIDDEN);
    await postAfter(enable(false), "second", FORBIDDEN);
    await postAfter(enable(true), "second", { body: "3" });
    await postAfter(
      () => putPolicy(owner, bus, deny("*", "events:PutWebhookEvents")),
      "second",
      FORBIDDEN,
    );
    await postAfter(() => owner.client.deleteResourcePolicy({ ResourceArn: bus }), "second", {
      body: "4",
    });
    await postAfter(() => owner.client.revokeResource({ Arn: hook.arn }), "second", FORBIDDEN);
    assert.deepEqual(await hook.data(), [1, 2, 3, 4]);
  });

  it("writes to no journal and no log for bad requests", async () => {
    const [leader, follower] = await cluster.roles();
    const hook = await createWebhookSource(leader, tokenAuth(TOKEN));
    const journalled = async () =>
      Math.max(...(await leader.view()).Nodes.map((n) => n.JournalIndex ?? 0));
    const logged = () => (leader.stderr + follower.stderr).split("\n").length;
    const ROUNDS = 12;
    async function costOf(post) {
      const [entries, lines] = [await journalled(), logged()];
      for (const at of Array(ROUNDS).fill([leader, follower]).flat()) await post(at);
      return (await journalled()) - entries + logged() - lines;
    }
    assert.ok((await costOf((at) => hook.postToken(TOKEN, { at }))) >= 2 * ROUNDS);
    // Looking costs an entry, and the cluster's own upkeep may add a few.
    const cost = await costOf(async (at) => {
      await hook.postToken("a guess", { at, ...FORBIDDEN });
      await hook.postToken(TOKEN, { at, status: 404, path: `${hook.path}0` });
      await hook.postToken(TOKEN, { at, status: 400, body: "{" });
    });
    assert.ok(cost < ROUNDS, `${cost}`);
  });

  it("works at the survivors when the leader dies", async () => {
    const [leader, ...followers] = await cluster.roles();
    const hook = await createWebhookSource(followers[0], tokenAuth(TOKEN));
    await hook.postToken(TOKEN, { at: leader, body: "1" });
    await leader.kill();
    await Promise.all(followers.map((at) => hook.postToken("a guess", { at, ...FORBIDDEN })));
    await hook.postToken(TOKEN, { at: followers[1], body: "2" });
    assert.deepEqual(await hook.data(), [1, 2]);
  });
});
