// `trestle account` and `trestle key`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { describe, it } from "node:test";
import { Caller, createAccount, createKey } from "./support/accounts.js";
import { createBus, uniqueName } from "./support/bus.js";
import { fails, fromLines, json, nameOf, saved, startRelay, trestle } from "./support/cli.js";
import { ROOT_KEY } from "./support/client.js";
import { sharedDaemon } from "./support/daemon.js";
import { createQueue } from "./support/queue.js";

const allowing = (Action) => ({
  Version: "2012-10-17",
  Statement: [{ Effect: "Allow", Action, Resource: "*" }],
});

describe("accounts and keys from the command line", { concurrency: true }, () => {
  const daemon = sharedDaemon();
  const output = async (command, options) => (await trestle(daemon, command, options)).stdout;
  const misused = (command, message) => fails(daemon, command, message, { status: 2 });
  const works = (caller) => caller.client.listEventBuses({});
  const isRefused = (caller) =>
    assert.rejects(works(caller), { name: "UnrecognizedClientException" });
  const keysOf = async ({ account }) =>
    (await json(daemon, `key list --account ${account}`)).AccessKeys;

  /** The key that a shell has after it has been given those lines. */
  function pasted(lines) {
    const show = 'printf "%s\\n" "$AWS_ENDPOINT_URL" "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY"';
    const [url, AccessKeyId, SecretAccessKey] = execFileSync("sh", ["-e"], {
      input: lines + show,
      encoding: "utf8",
    }).split("\n");
    assert.equal(url, daemon.url);
    return new Caller(daemon, { AccessKeyId, SecretAccessKey });
  }

  it("creates an account with quotas, and changes only those that are named", async () => {
    const name = uniqueName("team");
    const quotas = "--max-requests 500 --max-events 60 --max-storage 10GiB --max-resources 7";
    const made = await json(daemon, `account create ${name} ${quotas}`);
    assert.match(made.AccountId, /^\d{12}$/);
    assert.ok((await createBus(new Caller(daemon, made))).includes(made.AccountId));

    const list = await output("account list");
    const row = `^${name} +${made.AccountId} +ENABLED +\\S+ of 10GiB +1 of 7 +500 +60$`;
    assert.match(list, new RegExp(row, "m"));
    assert.match(list, /^root +0{12} +ENABLED/m);
    const all = await output("account list --json");
    assert.ok(all.includes(made.AccountId) && !all.includes(made.SecretAccessKey));

    const others = { MaxRequestsPerSecond: 500, MaxEventsPerSecond: 60, MaxResources: 7 };
    for (const [size, MaxStorageBytes] of [
      ["1.5 mib", 1572864],
      ["500MB", 5e8],
      ["4097", 4097],
      ["0", 0],
    ]) {
      const { Quotas } = await json(daemon, ["account", "update", name, "--max-storage", size]);
      assert.deepEqual({ MaxStorageBytes: 0, ...Quotas }, { ...others, MaxStorageBytes });
    }
    await fails(daemon, `account create ${name}`, /AlreadyExists/);
  });

  it("prints a new key as lines for a shell, and disables its account", async () => {
    const name = uniqueName("team");
    const first = pasted(await output(`account create ${name}`));
    const second = pasted(await output(`key create --account ${name}`));
    const third = pasted(await output(`key rotate ${second.keyId}`));
    await Promise.all([first, second, third].map(works));
    const list = await output("key list");
    assert.match(list, new RegExp(`^${second.keyId} +${name} +- +full +UNTIL 2\\S+Z$`, "m"));
    assert.match(list, new RegExp(`^${ROOT_KEY.accessKeyId} +root `, "m"));

    assert.equal(await output(`account disable ${name}`), `Disabled account ${name}\n`);
    await isRefused(first);
    assert.equal((await json(daemon, `account enable ${name}`)).Enabled, true);
    await works(first);
  });

  it("narrows, disables and deletes a key", async () => {
    const owner = await createAccount(daemon);
    const bus = nameOf(await createBus(owner));
    const create = `key create --account ${owner.account} --user ci --preset publish-only`;
    const key = new Caller(daemon, await json(daemon, create));
    const { env, keyId } = key;
    assert.equal(key.arn, `arn:aws:iam::${owner.account}:user/ci`);
    await trestle(daemon, `publish ${bus} 1 --deduplicate-content`, { env });
    await trestle(daemon, `bus describe ${bus}`, { env });
    await fails(daemon, `tail ${bus} --no-follow`, /not authorized .*ReadEvents/, { env });

    await trestle(daemon, `key update ${keyId} --preset consume-only`);
    assert.equal(await output(`tail ${bus} --no-follow`, { env }), "1\n");
    const target = (await createQueue(owner)).name;
    await trestle(daemon, `subscriber create s --bus ${bus} --target-queue ${target}`, { env });
    await trestle(daemon, "subscriber describe s", { env });

    const input = JSON.stringify(allowing("events:PutRawEvents"));
    await trestle(daemon, `key update ${keyId} --policy -`, { input });
    const { stderr } = await fails(daemon, `publish ${bus} 2`, /give its ARN/, { env });
    assert.match(stderr, /events:ListEventBuses/);
    const { EventBusArn } = (await works(owner)).EventBuses[0];
    await trestle(daemon, `publish ${EventBusArn} 2 --deduplicate-content`, { env });
    assert.match(await output(`key list --account ${owner.account}`), / ci +policy +ENABLED$/m);

    await trestle(daemon, `key update ${keyId} --no-policy`);
    await trestle(daemon, `key disable ${keyId}`);
    await isRefused(key);
    await trestle(daemon, `key enable ${keyId}`);
    await createBus(key);
    assert.deepEqual(await json(daemon, `key delete ${keyId}`), { AccessKeyId: keyId });
    await isRefused(key);
  });

  it("rotates an account's working keys, and no others", async () => {
    const owner = await createAccount(daemon);
    const [off, old] = [await createKey(owner), await createKey(owner, { Preset: "read-only" })];
    await trestle(daemon, `key disable ${off.keyId}`);
    const successor = await json(daemon, `key rotate ${old.keyId} --grace 2d`);
    const { ExpirationTime } = (await keysOf(owner)).find((k) => k.AccessKeyId === old.keyId);
    assert.equal(Math.round((Date.parse(ExpirationTime) - Date.now()) / 3600e3), 48);

    const made = fromLines(await output(`account rotate ${owner.account} --grace 0 --json`));
    assert.deepEqual(
      Object.fromEntries(made.map((key) => [key.ReplacesAccessKeyId, key.Preset])),
      { [owner.keyId]: undefined, [successor.AccessKeyId]: "read-only" },
    );
    await isRefused(owner);
    await Promise.all(made.map((key) => works(new Caller(daemon, key))));

    const spare = await createKey({ daemon, account: "000000000000" });
    const refused = await fails(daemon, "account rotate root --grace 0", /InvalidInput/);
    assert.equal(refused.stdout, "");
    await works(spare);
  });

  it("reads a policy as editors save it, or names what is wrong", async (t) => {
    const owner = await createAccount(daemon);
    const create = `key create --account ${owner.account} --policy`;
    const policy = allowing("events:List*");
    const text = JSON.stringify(policy, null, "\t").replaceAll("\n", "\r\n");
    for (const [path, message] of [
      [saved(t, " \r\n"), /is empty/],
      ["-", /standard input is empty/],
      [saved(t, Buffer.from(`\ufeff${text}`, "utf16le")), /is UTF-16/],
      [saved(t, Buffer.from(text.replace("*", "é"), "latin1")), /line 6 of .* is not UTF-8/],
      [saved(t, text.replace('"Allow"', "“Allow”")), /line 5 of .* is not JSON/],
      [saved(t, JSON.stringify(policy.Statement)), /one JSON object/],
      [saved(t, text.replace("Action", "Actions")), /Actions/],
      [JSON.stringify(policy), /give the JSON as a file/],
      ["/", /cannot read \/: Is a directory/],
    ]) {
      await fails(daemon, `${create} ${path}`, message);
    }
    assert.equal((await keysOf(owner)).length, 1);
    const { Policy } = await json(daemon, `${create} ${saved(t, `\ufeff${text}\r\n`)}`);
    assert.deepEqual(JSON.parse(Policy), policy);
  });

  it("makes no second key when a reply is lost", async (t) => {
    const owner = await createAccount(daemon);
    const relay = await startRelay(t, daemon, () => "lose", "CreateAccessKey");
    await fails(relay, `key create --account ${owner.key.Name}`, /may or may not have taken/);
    assert.equal((await keysOf(owner)).length, 2);
  });

  it("names the cause of a refusal", async () => {
    const { env, account } = await createAccount(daemon);
    await fails(daemon, "account disable nobody", /there is no account named 'nobody'/);
    await fails(daemon, `key list --account ${account}`, /trestle:ListAccessKeys/, { env });
    for (const [command, message] of [
      ["account create 123", /is not a name/],
      ["account create a --max-storage 10G", /such as 10GiB or 500MB, not '10G'/],
      ["account create a --max-storage 1,5GB", /must be a size/],
      ["account create a --max-storage 9PiB", /at most 8PiB/],
      ["account update a", /at least one quota/],
      ["account disable 12345678901", /12 digits/],
      ["key create", /--account is required/],
      ["key create --account a --preset admin", /one of publish-only/],
      ["key create --account a --preset read-only --policy p", /exclude each other/],
      ["key update A", /give one of/],
      ["key rotate A --grace 60", /--grace must be/],
      ["key rotate A --grace 91d", /up to 90d/],
    ]) {
      await misused(command, message);
    }
    const { stderr } = await misused("key disable hush/secret", /must be an access key's id/);
    assert.doesNotMatch(stderr, /hush/);
  });
});
