// The commands for rules, archives, pipes, sources and the rest, checked with the stock SDKs.
// Each story has an account of its own.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { describe, it } from "node:test";
import { LOCAL_TARGETS, createAccount, share, updateAccount } from "./support/accounts.js";
import { createBus, range, readData } from "./support/bus.js";
import { classic, createConnection, faulted, startTokenServer } from "./support/classic.js";
import { fails, fromLines, nameOf, saved, trestle } from "./support/cli.js";
import { clientEnvironment } from "./support/client.js";
import { TRESTLE, sharedDaemon } from "./support/daemon.js";
import { pipes } from "./support/pipes.js";
import { allow, policy } from "./support/policies.js";
import { Queue, bodiesOf, createQueue, startMove, withDeadLetters } from "./support/queue.js";
import { ClassicBus, createClassicBus, detailsOf, envelopesOf } from "./support/rules.js";
import { schemas } from "./support/schema-registry.js";
import { defer } from "./support/scope.js";
import { send } from "./support/signed.js";
import { numbersOn } from "./support/sources.js";
import { waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const USAGE = { status: 2 };

/** Starts a command on a terminal. `ended(status)` gives all that it has shown. */
function onTerminal(t, caller, command) {
  const env = { ...clientEnvironment(caller.url), ...caller.env, TRESTLE, SHELL: "/bin/sh" };
  const line = `stty cols 100; TERM=xterm exec "$TRESTLE" ${command}`;
  const child = spawn("script", ["-qec", line, "/dev/null"], { env });
  defer(t, () => child.kill("SIGKILL"));
  let screen = "";
  child.stdout.on("data", (text) => (screen += text));
  const closed = once(child, "close");
  return {
    async typeAfter(shown, keys) {
      await waitUntil(`the terminal shows ${shown}`, () => shown.test(screen));
      child.stdin.write(keys);
    },
    async ended(status) {
      assert.deepEqual(await closed, [status, null], screen);
      return screen;
    },
  };
}

describe("the commands for every resource", { concurrency: true }, () => {
  const daemon = sharedDaemon(LOCAL_TARGETS);

  async function begin() {
    const owner = await createAccount(daemon);
    const as = (options) => ({ ...options, env: { ...owner.env, ...options?.env } });
    const run = async (command, options) => (await trestle(daemon, command, as(options))).stdout;
    const value = async (command, options) => JSON.parse(await run(`${command} --json`, options));
    const refused = (command, message, options) => fails(daemon, command, message, as(options));
    return { owner, events: classic(owner), run, value, refused };
  }

  it("makes a classic bus, sets its policy, and deletes only the bus that is meant", async (t) => {
    const [{ owner, events, run, value, refused }, guest] = [await begin(), await begin()];
    const made = await value("bus create shop --classic --retention-days 3 --tag team=till");
    assert.equal(made.RetentionPeriodInDays, 3);
    const { Tags } = await events.listTagsForResource({ ResourceARN: made.Arn });
    assert.deepEqual(Tags, [{ Key: "team", Value: "till" }]);

    const grant = policy(allow(guest.owner, "events:PutEvents"));
    await run(`bus policy shop --set ${saved(t, grant)}`);
    await new ClassicBus(owner, "shop").via(guest.owner).put({});
    assert.deepEqual(JSON.parse(await run("bus policy shop")), JSON.parse(grant));
    assert.equal(await run("bus policy shop --delete"), "Deleted the policy of bus shop\n");
    assert.equal((await events.describeEventBus({ Name: "shop" })).Policy, undefined);

    await guest.events.createEventBus({ Name: "shop" });
    await guest.refused(`bus delete ${made.Arn}`, /this account has no bus/);
    await guest.events.describeEventBus({ Name: "shop" });
    await refused("bus create a --classic --deduplication-window 9", /no deduplication/, USAGE);
    await run("bus delete classic:shop");
    await faulted(events.describeEventBus({ Name: "shop" }), "ResourceNotFound");
  });

  it("routes with a rule, and changes only what is given", async (t) => {
    const { owner, run, value, refused } = await begin();
    const bus = await createClassicBus(owner, { Name: "shop" });
    const queue = await createQueue(owner);
    const pattern = saved(t, '\ufeff{"detail": {"n": [1]}}\r\n');
    const create = `rule create large --bus shop --pattern ${pattern}`;
    assert.equal(await run(`${create} --disabled --description Big`), "Created rule large\n");
    await refused(create, /already a rule 'large'; change it with 'trestle rule update'/);
    const input = '--input-value n=$.detail.n --input-template {"is":<n>} --max-retries 3';
    await run(`rule add-target large review --target-queue ${queue.name} ${input}`);
    const rule = await value('rule update large --pattern {"detail":{"n":[2]}}');
    assert.deepEqual([rule.State, rule.Description], ["DISABLED", "Big"]);
    assert.equal(rule.Targets[0].RetryPolicy.MaximumRetryAttempts, 3);
    await run(`rule enable ${rule.Arn}`);
    await bus.put({ n: 1 }, { n: 2 });
    assert.deepEqual(envelopesOf(await queue.take(1)), [{ is: 2 }]);
    await refused("rule disable larg", /Did you mean 'large'/);
    await run("rule disable large");
    assert.equal((await bus.call("describeRule", { Name: "large" })).State, "DISABLED");

    await refused("rule remove-target large reviw", /no target 'reviw'; it has: review/);
    const { stderr } = await refused("rule delete large", /first run: trestle rule remove-target/);
    await run(stderr.match(/run: trestle (.*)/)[1]);
    await run("rule delete large");
    assert.deepEqual((await bus.call("listRules")).Rules, []);
  });

  it("archives events, and replays them to one rule", async () => {
    const { owner, events, run, value, refused } = await begin();
    const bus = await createClassicBus(owner, { Name: "shop" });
    await refused("archive create orders", /--bus is required/, USAGE);
    await run('archive create orders --bus shop --pattern {"detail":{"n":[1,2]}}');
    await run("archive update orders --retention-days 90");
    await bus.put({ n: 1 }, { n: 2 }, { n: 3 });
    const [chosen, other] = [await bus.routeToQueue(), await bus.routeToQueue()];
    const start = `replay start again --archive orders --from 1h --rule ${chosen.Name}`;
    assert.equal(await run(start), "Completed replay again\n");
    assert.deepEqual(detailsOf(await chosen.received()).map(({ n }) => n).sort(), [1, 2]);
    assert.deepEqual(await other.received(), []);
    assert.match(await run("archive list"), /^orders {2}shop {2}ENABLED {2}2 .* 90$/m);
    assert.match(await run("replay list --state completed"), /^again +orders +COMPLETED +\d{4}-/m);
    assert.equal((await value("replay describe again")).Destination.Arn, bus.arn);
    assert.equal((await value("archive describe orders")).EventCount, 2);
    await refused("archive describe order", /see 'trestle archive list'. Did you mean 'orders'\?/);
    await run("archive delete orders");
    assert.deepEqual((await events.listArchives({})).Archives, []);
  });

  it("shows a replay's progress on a terminal, and cancels it at Ctrl-C", async (t) => {
    const { owner, events, run } = await begin();
    const bus = await createClassicBus(owner);
    const { ArchiveName, waitForCount } = await bus.addArchive();
    await bus.put(...range(250).map((n) => ({ n })));
    await waitForCount(250);
    await updateAccount(owner, { Quotas: { MaxEventsPerSecond: 1 } });
    const start = (name) => `replay start ${name} --archive ${ArchiveName} --from 1h`;
    const terminal = onTerminal(t, owner, start("watched"));
    await terminal.typeAfter(/Replaying: \d+ seconds of events \(\d+%\)/, "\x03");
    assert.match(await terminal.ended(1), /the replay was cancelled/);
    await run(`${start("detached")} --detach`);
    await run("replay cancel detached");
    const { Replays } = await events.listReplays({ State: "CANCELLED" });
    assert.equal(Replays.length, 2);
  });

  it("runs a pipe, and keeps what an update leaves out", async () => {
    const { owner, run, value, refused } = await begin();
    const [from, to] = [await createQueue(owner), await createQueue(owner)];
    const create = `pipe create .. --queue ${from.name} --target-queue ${to.name}`;
    await refused(`${create} --request {"Descripton":"x"}`, /did you mean 'Description'/);
    await refused(`${create} --url http://127.0.0.1/`, /exclude each other/, USAGE);
    await run(`${create} --stopped --filter {"body":{"n":[2]}} --input-template <$.body.n>`);
    const changed = await value("pipe update .. --batch-size 5");
    assert.deepEqual([changed.CurrentState, changed.Target], ["STOPPED", to.arn]);
    await from.sendAll(['{"n":1}', '{"n":2}']);
    await run("pipe start ..");
    assert.deepEqual(bodiesOf(await to.take(1)), ["2"]);
    await run("pipe stop ..");
    const table = await run("pipe list");
    assert.match(table, RegExp(`^\\.\\. +STOPPED +${from.name} +${to.arn} +-$`, "m"));
    const { SourceParameters } = await value("pipe update .. --filter= --target-bus default");
    assert.deepEqual(SourceParameters.FilterCriteria?.Filters ?? [], []);
    assert.equal(SourceParameters.SqsQueueParameters.BatchSize, 5);
    assert.equal((await pipes(owner).listPipes({})).Pipes[0].DesiredState, "STOPPED");
    await run("pipe delete ..");
    assert.deepEqual((await pipes(owner).listPipes({})).Pipes, []);
    await refused("pipe delete ..", /there is no pipe '..'; see 'trestle pipe list'/);
  });

  it("calls an API with a connection's secret, and never shows that", async (t) => {
    const { owner, events, run, value, refused } = await begin();
    const api = await startWebhook(t);
    const create = "connection create shop --api-key-header X-Key";
    const slip = await refused(`${create} --secret-file first-secret`, /takes a path, not the/);
    const said = await run(`${create} --secret-file - --json`, { input: "first-secret\r\n" });
    const shown = await run("connection describe shop");
    assert.match(shown, /ApiKeyName +X-Key/);
    assert.doesNotMatch(slip.stderr + said + shown, /first-secret/);
    await run(`destination create orders --connection shop --url ${api.url}`);
    await run("destination update orders --method put --max-rate 50");
    const { ApiDestinationArn } = await value("destination describe orders");
    const bus = await createClassicBus(owner);
    await bus.route({ Arn: ApiDestinationArn });
    await bus.put({});
    await api.waitForCalls(1);
    await run("connection update shop --secret-env KEY", { env: { KEY: "second-secret" } });
    await bus.put({});
    assert.deepEqual(
      (await api.waitForCalls(2)).map(({ method, headers }) => `${method} ${headers["x-key"]}`),
      ["PUT first-secret", "PUT second-secret"],
    );
    await run("bus create calls");
    await run("subscriber create caller --bus calls --target-destination orders");
    await run("publish calls {}");
    assert.equal((await api.waitForCalls(3))[2].headers["x-key"], "second-secret");
    await run("connection deauthorize shop");
    assert.match(await run("destination list"), /^orders +INACTIVE +shop +50 +PUT +http:/m);
    await run("destination delete orders");
    await run("connection delete shop");
    assert.deepEqual((await events.listApiDestinations({})).ApiDestinations, []);
    assert.deepEqual((await events.listConnections({})).Connections, []);
  });

  it("asks a terminal for a secret, with no echo", async (t) => {
    const { owner, refused } = await begin();
    const tokens = await startTokenServer(t);
    const create = `connection create crm --client-id me --token-url ${tokens.url} --secret-file -`;
    const terminal = onTerminal(t, owner, create);
    await terminal.typeAfter(/Secret/, "typed-secret\n");
    assert.doesNotMatch(await terminal.ended(0), /typed-secret/);
    assert.match(tokens.calls[0].text, /client_secret=typed-secret(&|$)/);

    tokens.answer = () => 401;
    await refused("connection update crm --client-id you", /stored, but not authorized: .*401/);
  });

  it("lists past the first page", async () => {
    const { owner, run } = await begin();
    const made = await Promise.all(range(101).map(() => createConnection(owner)));
    const rows = (await run("connection list")).trimEnd().split("\n").slice(1);
    assert.deepEqual(rows.map((row) => row.split(" ")[0]), made.map(({ Name }) => Name).sort());
    assert.equal(new Set(rows.map((row) => row.indexOf("API_KEY"))).size, 1);
  });

  it("takes the signed webhooks of each sender that it knows", async () => {
    const { owner, run, value, refused } = await begin();
    const bus = await createBus(owner);
    const now = String(Math.floor(Date.now() / 1000));
    const secret = `whsec_${Buffer.alloc(24, 7).toString("base64")}`;
    const sign = (text, encoding, key = secret) =>
      createHmac("sha256", key).update(text).digest(encoding);
    const senders = {
      github: (body) => ({ "x-hub-signature-256": `sha256=${sign(body, "hex")}` }),
      stripe: (body) => ({ "stripe-signature": `t=${now},v1=${sign(`${now}.${body}`, "hex")}` }),
      standard: (body) => ({
        ...{ "webhook-id": "m", "webhook-timestamp": now },
        "webhook-signature": `v1,${sign(`m.${now}.${body}`, "base64", Buffer.alloc(24, 7))}`,
      }),
      "basic --user me": () => ({ authorization: `Basic ${btoa(`me:${secret}`)}` }),
      token: () => ({ "x-token": secret }),
    };
    let path;
    const post = async (headers, body) =>
      assert.equal((await send(daemon, { method: "POST", path, headers, body })).status, 200);
    for (const [sender, headers] of Object.entries(senders)) {
      const create = `source create ${sender.split(" ")[0]} --bus ${bus} --webhook ${sender}`;
      const said = await run(`${create} --secret-file -`, { input: secret });
      assert.ok(!said.includes(secret));
      path = new URL(said.match(/URL is (.*)/)[1]).pathname;
      const body = JSON.stringify({ sender });
      await post(headers(body), body);
    }
    assert.equal((await readData(owner, bus)).length, 5);

    await run("source rotate-secret token");
    await run("source update token --token-header X-Other");
    const rotated = (await run("source secret token")).trim();
    assert.notEqual(rotated, secret);
    await post({ "x-other": rotated }, "{}");
    await refused("source update token --pattern {}", /not for a webhook source/, USAGE);
    await run("source delete token");
    assert.equal((await value("source list")).EventSources.length, 4);
  });

  it("copies a header besides its sender's own, until an update replaces them", async () => {
    const { owner, run, value } = await begin();
    const copied = async (command) =>
      (await value(`source ${command}`)).Configuration.WebhookEventsConfiguration.MetadataHttpHeaders;
    const create = `create hub --bus ${await createBus(owner)} --webhook github`;
    assert.deepEqual(await copied(`${create} --copy-header X-More --copy-header x-github-event`), [
      "X-GitHub-Delivery",
      "X-More",
      "x-github-event",
    ]);
    assert.deepEqual(await copied("update hub --copy-header X-Only"), ["X-Only"]);
    await run("source update hub --copy-header=");
    assert.deepEqual(await copied("describe hub"), []);
  });

  it("forwards a service's events, until the bus's owner revokes that", async () => {
    const [host, { owner, run, refused }] = [await begin(), await begin()];
    const bus = await createBus(host.owner);
    await share(host.owner, bus, owner);
    const create = `source create uploads --bus ${nameOf(bus)} --service`;
    await refused(`${create} s3`, /--service must match aws/, USAGE);
    await run(`${create} aws.s3`);
    await run('source update uploads --pattern {"detail-type":["Made"]}');
    const [{ EventSourceArn }] = (await owner.client.listEventSources({})).EventSources;
    const { Configuration } = await owner.client.describeEventSource({ EventSourceArn });
    assert.deepEqual(Configuration, {
      AwsServiceEventsConfiguration: { AwsService: "aws.s3", Pattern: '{"detail-type":["Made"]}' },
    });
    await refused(`subscriber pause ${EventSourceArn}:feed`, /is a feed, and this command/);
    await host.run(`source revoke ${EventSourceArn}`);
    assert.equal((await owner.client.describeEventSource({ EventSourceArn })).Revoked, true);
    assert.match(await run("source describe uploads"), /^Revoked +true$/m);
  });

  it("offers a partner's events, and accepts them in both ways", async () => {
    const [partner, { owner, events, run }] = [await begin(), await begin()];
    const prefix = `aws.partner/${partner.owner.key.Name}/`;
    const [first, second] = [`${prefix}first`, `${prefix}second`];
    await partner.run(`partner create ${first} --account ${owner.account}`);
    await partner.events.createPartnerEventSource({ Name: second, Account: owner.account });
    assert.match(await run("offer list"), RegExp(`^${first} +PENDING `, "m"));
    await run(`offer accept ${first}`);
    await run(`offer deactivate ${first}`);
    await partner.refused(`partner send ${first} Paid {}`, /not sent: InvalidState/);
    await run(`offer activate ${first}`);
    assert.equal((await events.describeEventSource({ Name: first })).State, "ACTIVE");
    assert.equal((await partner.value(`partner describe ${first}`)).Account, owner.account);

    const bus = await createBus(owner);
    await run(`source create charges --bus ${bus} --offer ${second}`);
    await partner.run(`partner send ${second} Paid {"n":7}`);
    assert.deepEqual(await numbersOn(owner, bus, 1), [7]);
    await partner.run(`partner delete ${first}`);
    assert.match(await run(`offer describe ${first}`), /^State +DELETED$/m);
    const table = await partner.run(`partner list ${prefix}`);
    assert.match(table, RegExp(`^NAME .*\\n${second} .*\\n$`));
  });

  it("keeps schemas and their versions in a registry", async (t) => {
    const { owner, run, value, refused } = await begin();
    const [api, key] = [schemas(owner), { RegistryName: "shop", SchemaName: "order" }];
    const inShop = (command) => `schema ${command} --registry shop`;
    await run("registry create shop");
    await run("registry update shop --description Ours");
    assert.deepEqual(await value("registry describe shop"), {
      ...{ RegistryArn: (await api.describeRegistry(key)).RegistryArn, RegistryName: "shop" },
      ...{ Description: "Ours", tags: {} },
    });
    await run(inShop('create order --content {"type":"object"}'));
    const content = saved(t, '{"openapi": "3.0.0", "info": {"title": "total"}}');
    assert.match(await run(inShop(`update order --content ${content}`)), /newest version is 2\n/);
    assert.equal((await api.describeSchema(key)).Type, "OpenApi3");
    assert.match(await run(inShop("search total")), /^NAME .*\norder +2 +OpenApi3 +\d{4}-.*\n$/);
    assert.match(await run(inShop("describe order --version 1")), /^Type +JSONSchemaDraft4$/m);
    assert.deepEqual(JSON.parse(await run(inShop("export order --version 1"))), { type: "object" });
    await run(inShop("delete-version order 1"));
    assert.equal(await run(inShop("versions order")), "VERSION  TYPE\n2        OpenApi3\n");
    await run(inShop("delete order"));
    await run("registry delete shop");
    assert.deepEqual((await api.listRegistries({})).Registries, []);
    await refused(inShop("show order"), /no schema 'order'; see 'trestle schema list --registry/);

    const event = JSON.stringify({ source: "shop", "detail-type": "Placed", detail: { total: 1 } });
    assert.match(await run(`schema infer ${event}`), /"total": \{\n +"type": "number"/);
    const { DiscovererId } = await api.createDiscoverer({ SourceArn: await createBus(owner) });
    await run(`discoverer update ${DiscovererId} --cross-account off`);
    assert.equal((await api.describeDiscoverer({ DiscovererId })).CrossAccount, false);
    assert.match(await run("discoverer list"), RegExp(`^${DiscovererId} .* STARTED +no$`, "m"));
    assert.match(await run(`discoverer describe ${DiscovererId}`), /^CrossAccount +false$/m);
    await run(`discoverer delete ${DiscovererId}`);
    assert.deepEqual((await api.listDiscoverers({})).Discoverers, []);
    assert.equal((await value("registry list")).Registries[0].RegistryName, "discovered-schemas");
  });

  it("sets and removes tags through each API", async () => {
    const { owner, events, run, value, refused } = await begin();
    const [queue, target, bus] = await Promise.all(
      [createQueue, createQueue, createBus].map((create) => create(owner)),
    );
    const rule = await new ClassicBus(owner).addRule();
    const { RegistryArn } = await schemas(owner).createRegistry({ RegistryName: "r" });
    const RoleArn = `arn:aws:iam::${owner.account}:role/pipe`;
    await pipes(owner).createPipe({ Name: "p", RoleArn, Source: queue.arn, Target: target.arn });
    const ofRule = async () => {
      const { Tags } = await events.listTagsForResource({ ResourceARN: rule.arn });
      return { Tags: Object.fromEntries(Tags.map(({ Key, Value }) => [Key, Value])) };
    };
    for (const [resource, read] of [
      [`bus:${nameOf(bus)}`, () => owner.client.listTagsForResource({ ResourceArn: bus })],
      [`rule:${rule.Name}`, ofRule],
      [`queue:${queue.name}`, () => queue.call("listQueueTags")],
      ["pipe:p", () => pipes(owner).describePipe({ Name: "p" })],
      [RegistryArn, () => schemas(owner).describeRegistry({ RegistryName: "r" })],
    ]) {
      await value(`tag add ${resource} a=1 b=x=y c/d=`);
      assert.deepEqual(await value(`tag remove ${resource} a c/d`), { Tags: { b: "x=y" } });
      assert.deepEqual((await read()).Tags, { b: "x=y" });
    }
    assert.equal(await run("tag list pipe:p"), "KEY  VALUE\nb    x=y\n");
    await refused("tag list jobs", /say what kind 'jobs' is/, USAGE);
  });

  it("changes a queue, and works its messages", async (t) => {
    const [{ owner, run, value }, guest] = [await begin(), await createAccount(daemon)];
    const [queue, dead] = [new Queue(owner, "jobs"), await createQueue(owner)];
    await run(`queue create jobs --dead-letter-queue ${dead.name} --tag team=a`);
    await run("queue update jobs --max-receives 4 --attribute MaximumMessageSize=2048");
    const { RedrivePolicy, MaximumMessageSize } = await queue.attributes();
    const redrive = { deadLetterTargetArn: dead.arn, maxReceiveCount: 4 };
    assert.deepEqual([JSON.parse(RedrivePolicy), MaximumMessageSize], [redrive, "2048"]);
    const { DeadLetterSourceQueues } = await value(`queue describe ${dead.name}`);
    assert.deepEqual(DeadLetterSourceQueues, [queue.url]);
    const { Attributes, Tags } = await value("queue update jobs --dead-letter-queue=");
    assert.deepEqual([Attributes.RedrivePolicy, Tags], [undefined, { team: "a" }]);

    const grant = policy(allow(guest, "sqs:SendMessage"));
    await run(`queue policy jobs --set ${saved(t, grant)}`);
    await queue.via(guest).send("first");
    await run("queue policy jobs --delete");
    assert.equal((await queue.attributes()).Policy, undefined);

    const [, handle] = (await run("queue receive jobs")).match(/Handle +(.*)\n +Body +first\n$/);
    await run(`queue release jobs ${handle}`);
    await run(`queue delete-message jobs ${(await queue.next()).ReceiptHandle}`);
    await run("queue send jobs --attribute kind=rush", { input: "two\nlines\n" });
    const [message] = fromLines(await run("queue receive jobs -n 10 --delete --json"));
    assert.equal(message.Body, "two\nlines\n");
    assert.equal(message.MessageAttributes.kind.StringValue, "rush");
    await queue.assertCounts();
  });

  it("cancels a move that another client started", async () => {
    const { owner, run, refused } = await begin();
    const { dead } = await withDeadLetters(owner, range(100).map(String));
    await startMove(dead, { MaxNumberOfMessagesPerSecond: 1 });
    const cancel = `queue moves ${dead.name} --cancel`;
    assert.match(await run(cancel), /^\d{4}-\S+ +CANCELLED +\d+ +100 /m);
    await refused(cancel, /no move is running/);
  });
});
