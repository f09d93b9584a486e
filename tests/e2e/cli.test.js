// The client commands of `trestle`, against the real daemon.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, it } from "node:test";
import {
  createBus,
  jsonEntry,
  publish,
  publishAround,
  range,
  subscribe,
  uniqueName,
} from "./support/bus.js";
import { fails, json, nameOf, saved, startRelay, trestle } from "./support/cli.js";
import { ROOT_KEY } from "./support/client.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import { defer, temporaryFolder } from "./support/scope.js";
import { startWebhook } from "./support/webhook.js";

const NO_KEY = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };

describe("the command line", () => {
  const daemon = sharedDaemon();

  describe("usage", () => {
    it("has help with examples, and a version", async () => {
      const { stdout } = await trestle(daemon, "bus create --help");
      assert.match(stdout, /^Usage:\n {2}trestle bus create [^]*--tag [^]*\nExamples:\n/);
      assert.match((await trestle(daemon, "help")).stdout, /^ {2}publish {2,}Publish events/m);
      assert.equal((await trestle(daemon, "help bus create")).stdout, stdout);
      assert.match((await json(daemon, "version")).Version, /^\d+\./);
      assert.match((await trestle(daemon, "--version")).stdout, /^trestle \d+\.\d+\.\d+\n$/);
    });

    it("exits 2 for bad usage, naming the mistake, before any call", async (t) => {
      const relay = await startRelay(t, daemon);
      const create = "subscriber create s --bus b --url http://127.0.0.1/";
      for (const [command, message] of [
        [[], /^Usage:/],
        ["buss", /unknown command 'buss'/],
        ["bus --json list", /command must come before/],
        ["bus create", /expected NAME\nTry 'trestle bus create --help'/],
        ["bus create a b", /unexpected argument 'b'/],
        ["bus create a/b", /'a\/b' is not a name/],
        ["bus list --colour", /unknown option --colour/],
        ["bus list --jsn", /did you mean --json/],
        ["bus ls", /did you mean 'list'/],
        ["discard s --all=no", /--all takes no value/],
        ["trace 17", /'17' is not an event id/],
        ["read b --pattern none.json", /--pattern takes a JSON object, or a file.*none\.json/],
        ["bus create a --retention-days 1.5", /--retention-days must be .* 1 to 365, not '1.5'/],
        ["bus create a --deduplication-window 86401", /may not exceed the retention/],
        ["bus create a --tag team", /--tag must have the form KEY=VALUE/],
        ["bus create a --tag k=1 --tag k=2", /--tag has 'k' twice/],
        ["bus update a", /at least one setting/],
        ["subscriber create s --bus b", /--url or --target-bus is required/],
        ["subscriber create s --bus b --url localhost:80", /must start with http/],
        [`${create} --from 2026-01-02T03:04:05`, /a time with its zone/],
        [`${create} --bus c`, /--bus may be given only once/],
        [`${create} --target-bus c`, /--url and --target-bus exclude each other/],
        [`${create} --sign --secret-file x`, /exclude each other/],
        [`${create} --until 1h`, /--until ends a replay/],
        [`${create} --from horizon --until latest`, /--until must be a time with its zone/],
        [`${create} --log-level debug`, /one of off, error, info; not 'debug'/],
        ["subscriber update s --clear url", /--clear must be one of filters, /],
        ["subscriber update s --fifo", /unknown option --fifo/],
        ["subscriber resume s --from horizon", /can only be latest/],
        ["subscriber seek s yesterday", /PLACE must be latest, horizon/],
        ["subscriber skip s", /by their ids, or with --all/],
        ["subscriber skip s --from 1h", /unknown option --from/],
        ["redrive s", /choose the events in one way/],
        ["redrive s --all --to 1h", /choose the events in one way/],
        ["discard s 17", /'17' is not an event id/],
        ["failures s --from 1h --to 2h", /--to must not be before --from/],
        ["publish b {} --file x", /not both/],
        ["publish b {} --source shop", /--source and --detail-type go together/],
        ["publish b {} {} --deduplication-id x", /is for one event/],
        ["publish b --deduplication-id-field x --deduplicate-content", /exclude each other/],
        [`publish b {} --group ${"g".repeat(129)}`, /eventGroupId.* 128/],
        [["publish", "b", process.argv[1]], /use --file/],
        ["tail b -n 3 --from horizon", /exclude each other/],
      ]) {
        const run = await fails(relay, command, message, { status: 2 });
        assert.equal(run.stdout, "");
      }
      assert.equal(relay.requests, 0);
    });
  });

  describe("endpoint and key", () => {
    const { accessKeyId, secretAccessKey } = ROOT_KEY;
    const key = `aws_access_key_id = ${accessKeyId}\naws_secret_access_key = ${secretAccessKey}\n`;
    const wrongKey = "aws_access_key_id = WRONG\naws_secret_access_key = wrong\n";
    const withFile = (t, content, env = NO_KEY) => ({
      env: { ...env, AWS_SHARED_CREDENTIALS_FILE: saved(t, content) },
    });

    it("says how to use a generated key, and that works", async (t) => {
      const fresh = await startDaemon(t, {
        env: { TRESTLE_ROOT_ACCESS_KEY_ID: undefined, TRESTLE_ROOT_SECRET_ACCESS_KEY: undefined },
      });
      const advice = /export AWS_SHARED_CREDENTIALS_FILE=DIR\/credentials/;
      await fails(fresh, "bus list", advice, { env: NO_KEY });
      const { stderr } = await fails(fresh, "bus list", advice);
      assert.match(stderr, /the key came from AWS_ACCESS_KEY_ID/);
      const env = { ...NO_KEY, AWS_SHARED_CREDENTIALS_FILE: join(fresh.data, "credentials") };
      assert.deepEqual(await json(fresh, "bus list", { env }), { EventBuses: [] });
    });

    it("prefers --profile to the environment's key, and that to AWS_PROFILE", async (t) => {
      const file = `[default]\n${wrongKey}[good]\n${key}[bad]\n${wrongKey}`;
      await trestle(daemon, "bus list", withFile(t, file, { AWS_PROFILE: "bad" }));
      await trestle(daemon, "bus list", withFile(t, file, { ...NO_KEY, AWS_PROFILE: "good" }));
      await fails(daemon, "bus list --profile bad", /came from \[bad\]/, withFile(t, file, {}));
      await fails(daemon, "bus list", /came from \[default\]/, withFile(t, file));
      await fails(daemon, "bus list --profile other", /no profile 'other'/, withFile(t, file));
      await fails(daemon, "bus list", /lacks its secret/, { env: { AWS_SECRET_ACCESS_KEY: "" } });
    });

    it("takes the endpoint from each place in AWS's order", async (t) => {
      const relays = [];
      for (let i = 0; i < 6; i++) relays.push(await startRelay(t, daemon));
      const home = temporaryFolder(t);
      mkdirSync(join(home, ".aws"));
      const variables = ["_EVENTBRIDGEV2", "_EVENTSV2", ""].map((end) => `AWS_ENDPOINT_URL${end}`);
      for (const first of range(relays.length)) {
        const env = { ...NO_KEY, HOME: home, AWS_CONFIG_FILE: undefined, AWS_PROFILE: "work" };
        variables.forEach((name, i) => (env[name] = first <= i + 1 ? relays[i + 1].url : ""));
        writeFileSync(
          join(home, ".aws/config"),
          `[profile work]\n${key}endpoint_url = ${relays[5].url}\n` +
            `s3 =\n  endpoint_url = ${relays[0].url}\n${first <= 4 ? "services = local" : ""}\n` +
            `[services local]\neventbridgev2 =\n  endpoint_url = ${relays[4].url}/\n`,
        );
        const option = first === 0 ? ` --endpoint ${relays[0].url}` : "";
        await trestle(daemon, `subscriber list${option}`, { env });
        const used = relays.map((relay) => relay.requests);
        assert.deepEqual(used, range(relays.length).map((i) => Number(i <= first)));
      }
    });

    it("reads credentials as editors save them, or names the line", async (t) => {
      const untidy = `\ufeff; mine\n\n[ default ] # local\n# old\n${key.replace("\n", " ; id\n")}`;
      await trestle(daemon, "bus list", withFile(t, untidy.replaceAll("\n", "\r\n").trimEnd()));
      const utf16 = Buffer.from(`\ufeff[default]\n${key}`, "utf16le");
      await fails(daemon, "bus list", /is UTF-16/, withFile(t, utf16));
      await fails(daemon, "bus list", /line 1: expected a \[section\]/, withFile(t, key));
      await fails(daemon, "bus list", /line 1: a CR alone/, withFile(t, `[default]\r${key}`));
      const quoted = withFile(t, `[default]\n${key.replaceAll(/= (.*)/g, '= "$1"')}`);
      await fails(daemon, "bus list", /has quotes around it/, quoted);
      const broken = withFile(t, `[default]\n${secretAccessKey}\n`);
      const { stderr } = await fails(daemon, "bus list", /line 2: expected/, broken);
      assert.ok(!stderr.includes(secretAccessKey));
    });

    it("names an endpoint that is no URL, or no broker", async (t) => {
      await fails(daemon, "bus list --endpoint 127.0.0.1", /must be a URL like/);
      const other = createServer((request, reply) => reply.writeHead(404).end("<h1>No</h1>"));
      await once(other.listen(0, "127.0.0.1"), "listening");
      defer(t, () => other.close());
      const url = `http://127.0.0.1:${other.address().port}`;
      await fails({ url }, "bus list", /HTTP status 404, and not as Trestle does/);
      await new Promise((resolve) => other.close(resolve));
      await fails({ url }, "bus list", /cannot reach http:.*\n.*trestle serve/);
    });
  });

  describe("bus", () => {
    it("creates, describes, updates and deletes by name", async () => {
      const name = uniqueName("orders");
      const created = await json(
        daemon,
        `bus create ${name} --description Café --retention-days 2 ` +
          "--deduplication-window 90000 --tag team=a=b --tag old=",
      );
      const { EventBusArn } = created;
      const stored = await daemon.client.describeEventBus({ EventBusArn });
      assert.equal(stored.Description, "Café");
      assert.equal(stored.StorageConfiguration.RetentionPeriodInDays, 2);
      assert.ok(Math.abs(Date.parse(created.CreationTime) - stored.CreationTime) <= 1);
      assert.equal(created.DeduplicationWindowInSeconds, 90000);
      assert.deepEqual(created.Tags, { team: "a=b", old: "" });
      assert.deepEqual(await json(daemon, `bus describe ${EventBusArn}`), created);
      await fails(daemon, `bus create ${name}`, /ResourceAlreadyExists/);

      await trestle(daemon, `bus update ${name} --untag old --tag new=1`);
      const { stdout } = await trestle(daemon, `bus describe ${name}`);
      assert.match(stdout, /^Description +Café$/m);
      assert.match(stdout, /^ {2}RetentionPeriodInDays +2$/m);
      assert.match(stdout, /^Tags\n {2}new +1\n {2}team +a=b\n/m);

      assert.equal((await trestle(daemon, `bus delete ${name}`)).stdout, `Deleted bus ${name}\n`);
      await fails(daemon, `bus describe ${name}`, new RegExp(`no bus named '${name}'`));
    });

    it("moves retention and window together either way, or changes nothing", async () => {
      const bus = await createBus(daemon);
      const both = (view) => [
        view.StorageConfiguration.RetentionPeriodInDays,
        view.DeduplicationWindowInSeconds,
      ];
      for (const [days, window] of [[3, 200_000], [1, 60]]) {
        const options = `--retention-days ${days} --deduplication-window ${window}`;
        assert.deepEqual(both(await json(daemon, `bus update ${bus} ${options}`)), [days, window]);
      }
      const update = ["bus", "update", bus, "--retention-days", "2"];
      await fails(daemon, [...update, "--deduplication-window", "200000"], /exceed/, { status: 2 });
      await fails(daemon, [...update, "--tag", "k= padded"], /tags/);
      assert.deepEqual(both(await json(daemon, `bus describe ${bus}`)), [1, 60]);
      await fails(daemon, [...update, "--tag", "aws:k=v"], /only part of the update was made/);
    });

    it("says what to do next about a refusal or a misspelt name", async () => {
      const name = `${uniqueName("advice")}-orders`;
      await trestle(daemon, `bus create ${name}`);
      await fails(daemon, `bus create ${name}`, /already exists\n.*'trestle bus update --help'/);
      await fails(daemon, `bus describe ${name}z`, new RegExp(`Did you mean '${name}'`));
      await fails(daemon, "key disable NONE", /no access key NONE\n.*'trestle key list'/);
    });

    it("lists every page, and tells a name from longer ones", async () => {
      const names = range(105).map((n) => `many.${n}`);
      await Promise.all(names.map((Name) => createBus(daemon, { Name })));
      const listed = (await json(daemon, "bus list")).EventBuses.map((bus) => bus.Name);
      assert.deepEqual(listed.filter((name) => name.startsWith("many.")), names.sort());
      const { stdout } = await trestle(daemon, "bus list");
      assert.match(stdout, /^NAME +STATE[^]*^many.99 +ACTIVE$/m);
      assert.equal((await json(daemon, "bus describe many.1")).Name, "many.1");
      await fails(daemon, "bus delete many", /no bus named 'many'/);
    });

    it("keeps control characters in users' text from the terminal", async () => {
      const Tags = { note: "a\x1b[2J\x9bz" };
      const bus = await createBus(daemon, { Tags });
      assert.match((await trestle(daemon, `bus describe ${bus}`)).stdout, /a\\x1b\[2J\\x9bz/);
      const { stdout } = await trestle(daemon, `bus describe ${bus} --json`);
      assert.match(stdout, /^[ -~]+\n$/);
      assert.deepEqual(JSON.parse(stdout).Tags, Tags);
    });
  });

  describe("subscriber", () => {
    it("delivers a published event with no ARN typed", async (t) => {
      const webhook = await startWebhook(t);
      const bus = uniqueName("bus");
      await trestle(daemon, `bus create ${bus}`);
      await trestle(daemon, `publish ${bus} "early"`);
      await trestle(daemon, `subscriber create plain --bus ${bus} --url ${webhook.url}`);
      await trestle(daemon, `publish ${bus} {"n":1}`);
      assert.deepEqual(await webhook.waitForDelivered(1), [{ n: 1 }]);
      const { stdout } = await trestle(daemon, `subscriber list --bus ${bus}`);
      assert.deepEqual(stdout.trimEnd().split("\n").map((line) => line.split(/ +/)), [
        ["NAME", "BUS", "TYPE", "STATE", "TARGET"],
        ["plain", bus, "UNORDERED", "RUNNING", webhook.url],
      ]);
      await fails(daemon, `bus delete ${bus}`, /ResourceInUse/);
    });

    it("passes on every option", async (t) => {
      const webhook = await startWebhook(t);
      const bus = await createBus(daemon);
      await publish(daemon, bus, [jsonEntry("early")]);
      const view = await json(
        daemon,
        `subscriber create full --bus ${bus} --url ${webhook.url} --fifo --from horizon ` +
          "--with-metadata --batch-size 1 --batch-window 2 --header X-Token=a=b --max-retries 0 " +
          "--max-event-age 61 --description All --tag k=v --role-arn " +
          "arn:aws:iam::000000000000:role/mine",
      );
      const [call] = await webhook.waitForCalls(1);
      assert.equal(call.json.Data, "early");
      assert.equal(call.headers["x-token"], "a=b");
      assert.deepEqual([view.Type, view.Description, view.Tags], ["FIFO", "All", { k: "v" }]);
      assert.deepEqual(view.BatchConfiguration, { MaxBatchSize: 1, MaxBatchWindowInSeconds: 2 });
      assert.equal(view.RetryPolicy.MaxRetryAttempts, 0);
      assert.equal(view.RetryPolicy.MaxEventAgeInSeconds, 61);
      assert.match(view.InvokeConfiguration.RoleArn, /role\/mine$/);
    });

    it("starts from a time", async (t) => {
      const webhook = await startWebhook(t);
      const bus = await createBus(daemon);
      const time = await publishAround(daemon, bus, "before", "after");
      await trestle(daemon, `subscriber create t --bus ${bus} --url ${webhook.url} --from ${time}`);
      assert.deepEqual(await webhook.waitForDelivered(1), ["after"]);
    });

    it("asks for --bus when a name is ambiguous", async (t) => {
      const { url } = await startWebhook(t);
      const [a, b] = [await createBus(daemon), await createBus(daemon)];
      const onA = await subscribe(daemon, a, url, { Name: "twin" });
      const onB = await subscribe(daemon, b, url, { Name: "twin" });
      await subscribe(daemon, b, url, { Name: "twins" });
      const { stderr } = await fails(daemon, "subscriber delete twin", /choose one with --bus/);
      assert.ok(stderr.includes(nameOf(a)) && stderr.includes(nameOf(b)));
      await fails(daemon, `subscriber delete ${onA} --bus ${b}`, /no subscriber named/);
      assert.deepEqual(await json(daemon, `subscriber delete twin --bus ${nameOf(a)}`), {
        SubscriberArn: onA,
      });
      assert.equal((await json(daemon, "subscriber describe twin")).SubscriberArn, onB);
      await trestle(daemon, `subscriber delete ${onB}`);
      await fails(daemon, "subscriber describe twin", /no subscriber named 'twin'/);
    });
  });
});
