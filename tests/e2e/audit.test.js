import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, it, test } from "node:test";
import { LOCAL_TARGETS, createAccount, createAccounts, createKey, rootOf, share } from "./support/accounts.js";
import { attempt } from "./support/attempts.js";
import { createBus, jsonEntry, publish, range, readBus, roleArn, subscribe } from "./support/bus.js";
import { fails, fromLines, trestle } from "./support/cli.js";
import { DAY, restartAt } from "./support/clock.js";
import { STEADY, startCluster } from "./support/cluster.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { createEstate } from "./support/estate.js";
import { AUDIT_LOG, filesUnder } from "./support/faults.js";
import { everyPage } from "./support/pages.js";
import { ROOT, SAMPLES } from "./support/samples.js";
import { schemas } from "./support/schema-registry.js";
import { call, callTrestle, send, signedRequest, timestamp } from "./support/signed.js";
import { waitUntil } from "./support/wait.js";

async function lookUp(caller, input = {}) {
  const list = (token) => callTrestle(caller, "LookupAuditRecords", { ...input, ...token });
  return (await everyPage(list)).flatMap(({ Records }) => Records.map((text) => JSON.parse(text)));
}

const firstRecord = (caller, input) =>
  waitUntil("the record is stored", async () => (await lookUp(caller, input))[0]);
const namesOf = (records) => records.map(({ eventName }) => eventName);
const DENIED = { name: "AccessDeniedException" };

describe("the audit log", { concurrency: true }, () => {
  const daemon = sharedDaemon(LOCAL_TARGETS);

  it("records a change in CloudTrail's shape, and no describing or publishing", async () => {
    const owner = await createAccount(daemon);
    const made = await owner.client.createEventBus({ Name: "orders", Description: "private" });
    await owner.client.describeEventBus({ EventBusArn: made.EventBusArn });
    await publish(owner, made.EventBusArn, [jsonEntry({})]);
    const [first, { eventTime, eventID, userAgent, ...record }, ...rest] = await lookUp(owner);
    assert.deepEqual(namesOf([first, ...rest]), ["CreateAccount"]);
    assert.match(`${eventTime} ${eventID} ${userAgent}`, /^[-\dT:]+Z [-\w]{36} aws-sdk-js/);
    const { account, arn, keyId } = owner;
    const hidden = "HIDDEN_DUE_TO_SECURITY_REASONS";
    assert.deepEqual(record, {
      eventVersion: "1.11",
      userIdentity: { type: "Root", principalId: account, arn, accountId: account, accessKeyId: keyId },
      eventSource: "events.amazonaws.com",
      eventName: "CreateEventBus",
      awsRegion: "us-east-1",
      sourceIPAddress: "127.0.0.1",
      requestParameters: { name: "orders", description: hidden, clientToken: hidden },
      responseElements: null,
      additionalEventData: { outcome: "SUCCEEDED", callCount: 1 },
      requestID: made.$metadata.requestId,
      resources: [{ ARN: made.EventBusArn, accountId: account, type: "AWS::Events::EventBus" }],
      recipientAccountId: account,
      readOnly: false,
      eventType: "AwsApiCall",
      managementEvent: true,
      eventCategory: "Management",
    });
    await assert.rejects(owner.client.createEventBus({ Name: "orders" }));
    const failed = await firstRecord(owner, { Outcome: "FAILED" });
    assert.equal(failed.errorCode, "ResourceAlreadyExistsException");
  });

  // The access matrix checks that these samples are of every row of the daemon's tables.
  it("records every operation that changes something, or shows a payload or a secret", async () => {
    const CARRIES = /^(ReadBackup|Put(Raw|Partner)?Events$|(Send|Receive|Delete|Change)Message)/;
    const REVEALS = /^((Start|Finish)Backup|Read|Peek|Trace|GetSecret|List(Failures|Unmatched|Undiscovered|ContractViolations))/;
    const DESCRIBES = /^(Count|Describe|Diagnose|Export|Get|List|Lookup|Search|Test)/;
    const estate = await createEstate(daemon, await createAccount(daemon));
    const wanted = new Map();
    const unwanted = new Set();
    for (const sample of SAMPLES.toSorted((a, b) => (a.whose === ROOT) - (b.whose === ROOT))) {
      const { name, whose, mayFail } = sample;
      const { verdict, text, requestId } = await attempt(whose === ROOT ? rootOf(daemon) : estate.owner, sample, estate);
      if (!mayFail) assert.equal(verdict, "allowed", name);
      if (CARRIES.test(name)) unwanted.add(requestId);
      else if (REVEALS.test(name) || text.includes(estate.payload)) wanted.set(requestId, `${name} reads`);
      else if (!DESCRIBES.test(name)) wanted.set(requestId, `${name} changes`);
    }
    await readBus(daemon, await createBus(daemon));
    await firstRecord(daemon, { EventName: "ReadEvents", AccessKeyId: rootOf(daemon).keyId });

    const records = await lookUp(daemon, { AllAccounts: true, MaxResults: 1000 });
    const found = records
      .filter(({ requestID }) => wanted.has(requestID) || unwanted.has(requestID))
      .map((r) => [r.requestID, `${r.eventName} ${r.readOnly ? "reads" : "changes"}`]);
    assert.deepEqual(new Map(found), wanted);
    assert.ok(!JSON.stringify(records).includes(estate.payload));
  });

  it("says of a refusal what its caller was told, and what kind of call it was", async () => {
    const [owner, other] = await createAccounts(daemon, 2);
    const bus = await createBus(owner);
    await assert.rejects(other.client.describeEventBus({ EventBusArn: bus }), DENIED);
    await assert.rejects(publish(other, bus, [jsonEntry({})]), DENIED);
    const kindOf = async (EventName) => {
      const { readOnly, eventCategory } = await firstRecord(owner, { EventName });
      return [readOnly, eventCategory];
    };
    assert.deepEqual(await kindOf("DescribeEventBus"), [true, "Management"]);
    assert.deepEqual(await kindOf("PutRawEvents"), [false, "Data"]);
    const { name } = await schemas(other).deleteRegistry({ RegistryName: "none" }).catch((error) => error);
    assert.equal((await firstRecord(other, { EventName: "DeleteRegistry" })).errorCode, name);
  });

  it("shows an account its own calls and those on its resources, and no secrets", async () => {
    const [owner, guest, other] = await createAccounts(daemon, 3);
    const bus = await createBus(owner);
    await share(owner, bus, guest);
    const subscriber = await subscribe(guest, bus, "http://127.0.0.1:9/hook?token=hush", {
      InvokeConfiguration: { RoleArn: roleArn(guest.account) },
      State: "STOPPED",
    });
    await assert.rejects(guest.client.deleteEventBus({ EventBusArn: bus }), DENIED);
    const denied = await firstRecord(owner, { Outcome: "DENIED", AccessKeyId: guest.keyId });
    assert.deepEqual([denied.errorCode, denied.errorMessage], [DENIED.name, undefined]);

    const owners = await lookUp(owner, { ResourceArn: bus, MaxResults: 1 });
    const guests = await lookUp(guest, { ResourceArn: bus });
    assert.deepEqual(namesOf(guests), ["CreateSubscriber", "DeleteEventBus"]);
    assert.deepEqual(namesOf(owners), ["CreateEventBus", "ShareEventBus", ...namesOf(guests)]);
    assert.equal(owners[2].requestParameters, null);
    assert.equal(guests[0].requestParameters.eventBusArn, bus);
    assert.match(guests[1].errorMessage, /not authorized/);
    for (const caller of [other, daemon]) assert.deepEqual(await lookUp(caller, { ResourceArn: bus }), []);
    await assert.rejects(lookUp(other, { AllAccounts: true }), DENIED);

    await assert.rejects(other.client.deleteSubscriber({ SubscriberArn: subscriber }), DENIED);
    const probe = await firstRecord(other, { EventName: "DeleteSubscriber" });
    assert.deepEqual(probe.resources, [{ ARN: subscriber, accountId: guest.account }]);

    const key = await createKey(owner);
    const all = JSON.stringify(await lookUp(daemon, { AllAccounts: true }));
    assert.ok(all.includes(bus) && all.includes(key.keyId));
    assert.ok(!all.includes("hush") && !all.includes(key.credentials.secretAccessKey));
  });

  it("records who looked at payloads, and prints it", async () => {
    const owner = await createAccount(daemon);
    const bus = await createBus(owner);
    await readBus(owner, bus);
    const { readOnly, eventCategory } = await firstRecord(owner, { EventName: "ReadEvents" });
    assert.deepEqual([readOnly, eventCategory], [true, "Data"]);
    const future = timestamp(Date.now() + DAY);
    assert.deepEqual(await lookUp(owner, { StartTime: future }), []);
    assert.deepEqual(await lookUp(owner, { EndTime: timestamp(Date.now() - DAY) }), []);

    const { env } = owner;
    const table = await trestle(daemon, "audit --operation ReadEvents --outcome succeeded", { env });
    assert.match(table.stdout, new RegExp(`^TIME.*\\n\\S+ +ReadEvents +SUCCEEDED +1 .* ${bus}\\n$`));
    const lines = await trestle(daemon, `audit --json --resource ${bus}`, { env });
    assert.deepEqual(namesOf(fromLines(lines.stdout)), ["CreateEventBus", "ReadEvents"]);
    await fails(daemon, "audit --set-retention 5", /not authorized/, { env });
  });

  it("shows a bus's owner other accounts' publishes", async () => {
    const [owner, guest] = await createAccounts(daemon, 2);
    const bus = await createBus(owner);
    await share(owner, bus, guest);
    const first = await publish(guest, bus, [jsonEntry("hush"), jsonEntry(2)]);
    await publish(owner, bus, [jsonEntry(3)]);
    const second = await publish(guest, bus, [jsonEntry(4)]);
    const records = await lookUp(owner, { PublishesTo: bus, MaxResults: 1 });
    assert.deepEqual(
      records.map((r) => [r.eventName, r.userIdentity.accessKeyId, r.responseElements.entries]),
      [first, second].map((sent) => ["PutRawEvents", guest.keyId, sent.map((e) => ({ eventId: e.EventId }))]),
    );
    await assert.rejects(lookUp(guest, { PublishesTo: bus }), DENIED);
  });
});

test("a flood of bad calls becomes counts, and records last as long as their retention", async (t) => {
  const daemon = await startDaemon(t);
  const as = (accessKeyId) => ({ credentials: { accessKeyId, secretAccessKey: "wrong" } });
  await assert.rejects(call(daemon, "ListEventBuses", {}, as("misplacedSecret")));
  for (const i of range(60)) {
    const request = await signedRequest(daemon, "ListEventBuses", {}, as(`AKIA${i % 30}`));
    assert.equal((await send(daemon, request)).status, 403);
  }
  await daemon.restart();
  const records = await lookUp(daemon, { Outcome: "DENIED" });
  assert.equal(records.reduce((sum, r) => sum + r.additionalEventData.callCount, 0), 61);
  assert.ok(records.length <= 41 && namesOf(records).includes("OmittedCalls"));
  assert.doesNotMatch(JSON.stringify(records), /misplacedSecret/);

  await fails(daemon, "audit --set-retention 1 --outcome denied", /all records/, { status: 2 });
  await fails(daemon, "audit --to 2d", /--from, which is 24h/, { status: 2 });
  assert.match((await trestle(daemon, "audit --set-retention 2")).stdout, /kept for 2 days/);
  await createBus(daemon);
  await restartAt(daemon, Date.now() + DAY, "kill");
  const changes = await lookUp(daemon, { Outcome: "SUCCEEDED" });
  assert.deepEqual(namesOf(changes), ["UpdateAuditSettings", "CreateEventBus"]);
  const folder = join(daemon.data, "buses", AUDIT_LOG);
  assert.notDeepEqual(filesUnder(folder), []);
  await restartAt(daemon, Date.now() + 3 * DAY);
  assert.deepEqual(await callTrestle(daemon, "LookupAuditRecords", {}), { Records: [], RetentionDays: 2 });
  await waitUntil("its files are gone", () => filesUnder(folder).length === 0);
});

test("a key cannot hide its look-ups or its refusals behind a flood of them", async (t) => {
  const daemon = await startDaemon(t);
  const [owner, other] = await createAccounts(daemon, 2);
  const [decoy, bus] = [await createBus(owner), await createBus(owner)];
  const read = async (caller, EventBusArn, i) => {
    const options = { service: "Trestle", headers: { "user-agent": `agent-${i}` } };
    return (await send(caller, await signedRequest(caller, "ReadEvents", { EventBusArn }, options))).status;
  };
  for (const i of range(245)) assert.equal(await read(owner, decoy, i), 200);
  await read(owner, bus, 0);
  for (const i of range(65)) assert.equal(await read(other, bus, i), 403);
  await daemon.restart();
  const looks = await lookUp(owner, { ResourceArn: bus, EventName: "ReadEvents", Outcome: "SUCCEEDED" });
  assert.equal(looks.length, 1);
  const [omitted] = await lookUp(other, { EventName: "OmittedCalls" });
  assert.deepEqual([omitted.userIdentity.accessKeyId, omitted.additionalEventData.callCount], [other.keyId, 5]);
});

test("every node has the same records, also of the cluster's own changes", async (t) => {
  const cluster = await startCluster(t, STEADY);
  const [leader, follower, third] = await cluster.roles();
  await createBus(follower);
  await callTrestle(third, "TransferLeadership", { NodeId: follower.id });
  await firstRecord(third, { EventName: "TransferLeadership", Outcome: "SUCCEEDED" });
  await assert.rejects(callTrestle(third, "RemoveNode", { NodeId: 9 }));
  await firstRecord(third, { EventName: "RemoveNode", Outcome: "FAILED" });
  await leader.kill();
  const records = await lookUp(follower);
  const removals = records.filter(({ eventName }) => eventName === "RemoveNode");
  assert.deepEqual(removals.map((r) => r.additionalEventData.outcome), ["REQUESTED", "FAILED"]);
  assert.deepEqual(
    [...new Set(namesOf(records))],
    ["CreateJoinToken", "CreateEventBus", "TransferLeadership", "RemoveNode"],
  );
  assert.deepEqual(await lookUp(third), records);
});
