// Sharing, policies and revocation from the command line.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createAccount, createAccounts, share } from "./support/accounts.js";
import { createBus, readBus, uniqueName } from "./support/bus.js";
import { fails, fromLines, json, nameOf, saved, trestle } from "./support/cli.js";
import { sharedDaemon } from "./support/daemon.js";
import { Queue, createQueue } from "./support/queue.js";
import { createSource } from "./support/sources.js";

const granting = ({ arn }, Action, Resource) => ({
  Version: "2012-10-17",
  Statement: [{ Effect: "Allow", Principal: { AWS: arn }, Action, Resource }],
});

describe("sharing from the command line", { concurrency: true }, () => {
  const daemon = sharedDaemon();
  const run = ({ env }, command) => trestle(daemon, command, { env });
  const output = async (caller, command) => (await run(caller, command)).stdout;
  const value = ({ env }, command) => json(daemon, command, { env });
  const refused = ({ env }, command, message, status = 1) =>
    fails(daemon, command, message, { env, status });

  it("names the event sources that outlast a share, with the command that stops each", async () => {
    const [owner, guest] = await createAccounts(daemon, 2);
    const bus = await createBus(owner);
    await run(owner, `bus share ${bus} ${guest.account}`);
    const { EventSourceArn } = await createSource(guest, bus);
    const unshare = `bus unshare ${bus} ${guest.account}`;
    const [, advice] = /event source .*: trestle (.*)\n$/.exec((await run(owner, unshare)).stderr);
    assert.equal(advice, `source revoke ${EventSourceArn}`);
    await run(owner, advice);
    assert.equal((await run(owner, unshare)).stderr, "");
  });

  it("shares a bus, whose grantees then use it by name until they are revoked", async () => {
    const [owner, one, two] = await createAccounts(daemon, 3);
    const bus = nameOf(await createBus(owner));
    const [inbox] = await Promise.all([one, two, owner].map((c) => new Queue(c, "in").create()));
    assert.match(await output(owner, `bus share ${bus}`), /is shared with no account/);
    await refused(owner, `bus share ${bus} ${one.key.Name}`, /only root can find an account/);
    await run(owner, `bus share ${bus} ${one.account} ${one.account}`);
    const shares = await output(owner, `bus share ${bus} ${two.account} --access subscribe`);
    assert.match(shares, new RegExp(`^${one.account} +full$`, "m"));
    assert.match(shares, new RegExp(`^${two.account} +subscribe$`, "m"));

    assert.match(await output(one, "bus list"), new RegExp(`${bus} +SHARED BY ${owner.account}`));
    const described = await run(one, `bus describe ${bus}`);
    assert.match(described.stdout, /RetentionPeriodInDays/);
    assert.match(described.stderr, /ListTagsForResource gives is left out/);
    const create = `subscriber create audit --bus ${bus} --target-queue in`;
    const [first, second] = [await value(one, create), await value(two, create)];
    assert.equal(first.InvokeConfiguration.RoleArn, `arn:aws:iam::${one.account}:role/trestle`);
    await run(one, `publish ${bus} 1 --deduplicate-content`);
    await refused(two, `publish ${bus} 2`, /not authorized/);
    assert.equal((await inbox.next()).Body, "1");

    const ended = await run(owner, `bus unshare ${bus} ${two.account}`);
    assert.ok(!ended.stdout.includes(two.account) && ended.stdout.includes(one.account));
    const [, advice] = /: trestle (subscriber revoke \S+)\n$/.exec(ended.stderr);
    await refused(owner, `subscriber revoke audit --bus ${bus}`, /choose one with --account/);
    assert.deepEqual(await value(owner, advice), { Arn: second.SubscriberArn });
    const list = await output(owner, `subscriber list --bus ${bus}`);
    assert.match(list, new RegExp(`^audit \\(${one.account}\\) .* RUNNING `, "m"));
    assert.match(list, new RegExp(`^audit \\(${two.account}\\) .* REVOKED `, "m"));

    await run(owner, create);
    const own = fromLines(await output(owner, `subscriber lag --bus ${bus} --json`));
    assert.equal(own.length, 1);
    await run(owner, `subscriber delete audit --bus ${bus}`);
    assert.equal(
      await output(owner, `subscriber revoke audit --bus ${bus} --account ${one.account}`),
      `Revoked subscriber audit of account ${one.account}\n`,
    );
    assert.match(await output(one, "subscriber lag"), /^audit .* REVOKED /m);
    assert.equal((await value(one, "subscriber describe audit")).Revoked, true);
    await run(one, "subscriber delete audit");
  });

  it("takes accounts by name from root", async () => {
    const [bus, { key }] = [await createBus(daemon), await createAccount(daemon)];
    const shares = await output({}, `bus share ${bus} ${key.Name} --access publish`);
    assert.match(shares, new RegExp(`^${key.AccountId} +publish +${key.Name}$`, "m"));
    const left = await value({}, `bus unshare ${bus} ${key.Name}`);
    assert.deepEqual(left, { EventBusArn: bus, Shares: [] });
    await refused({}, `bus share ${bus} --access full`, /needs an account/, 2);
    await refused({}, `bus share ${bus} root --access none`, /must be one of/, 2);
  });

  it("prefers one's own bus, and does not guess between shared ones", async () => {
    const [user, ...owners] = await createAccounts(daemon, 3);
    const Name = uniqueName("orders");
    const buses = await Promise.all(owners.map((owner) => createBus(owner, { Name })));
    for (const [i, owner] of owners.entries()) await share(owner, buses[i], user);
    const { stderr } = await refused(user, `publish ${Name} 1`, /2 accounts share .* its ARN/);
    assert.ok(buses.every((arn) => stderr.includes(arn)));
    const own = await createBus(user, { Name });
    await run(user, `publish ${Name} 2`);
    assert.equal((await readBus(user, own)).length, 1);
  });

  it("sets, shows and deletes a bus's policy", async (t) => {
    const [bus, guest] = [await createBus(daemon), await createAccount(daemon)];
    const policy = granting(guest, "events:PutRawEvents", bus);
    policy.Statement[0].Condition = { StringNotEquals: { "events:Metadata/a": "\u009b\u001b" } };
    const command = `bus policy ${nameOf(bus)}`;
    await refused({}, command, /ResourceNotFound.*polic/i);
    const { RevisionId } = await value({}, `${command} --set ${saved(t, JSON.stringify(policy))}`);
    await run(guest, `publish ${bus} 1`);

    const shown = await output({}, command);
    assert.deepEqual(JSON.parse(shown), policy);
    assert.match(shown, /^[ -~\n]+$/);
    assert.equal((await value({}, command)).RevisionId, RevisionId);
    await trestle(daemon, `${command} --set - --if-revision ${RevisionId}`, { input: shown });
    await refused({}, `${command} --delete --if-revision ${RevisionId}`, /Conflict/);
    assert.match(await output({}, `${command} --delete`), /^Deleted/);
    assert.match(await output({}, `${command} --delete`), /had no policy/);
    await refused(guest, `publish ${bus} 1`, /not authorized/);
    await refused({}, `${command} --delete --set x`, /exclude each other/, 2);
  });

  it("reaches another account's queue by its URL, with no further grant", async () => {
    const [queue, guest] = [await createQueue(daemon), await createAccount(daemon)];
    await queue.sendAll(["a"]);
    await refused(guest, `queue peek ${queue.url}`, /not authorized/);
    await queue.set({ Policy: granting(guest, "sqs:ReceiveMessage", queue.arn) });
    assert.equal((await value(guest, `queue peek ${queue.url}`)).Body, "a");
    await refused(guest, `queue purge ${queue.url}`, /sqs:PurgeQueue/);

    const namesake = await value(guest, `queue create ${queue.name}`);
    await refused(guest, `queue delete ${queue.arn}`, /not authorized/);
    assert.deepEqual(await value(guest, `queue delete ${queue.name}`), {
      QueueUrl: namesake.QueueUrl,
    });
    await queue.assertCounts({ visible: 1 });
  });
});
