// The console, as someone uses it in Chromium.
import assert from "node:assert/strict";
import { before, describe, it } from "node:test";
import { createKey, rootOf } from "./support/accounts.js";
import { INSECURE_HOST, Tab, launchBrowser } from "./support/browser.js";
import { createBus, jsonEntry, publish, range, rawEntry, readData } from "./support/bus.js";
import { subscribe } from "./support/bus.js";
import { ROOT_KEY } from "./support/client.js";
import { STEADY, startCluster } from "./support/cluster.js";
import { Contract } from "./support/contracts.js";
import { SANITIZED, sharedDaemon } from "./support/daemon.js";
import { createPipe, pipeArn, pipes } from "./support/pipes.js";
import { createQueue, withDeadLetters } from "./support/queue.js";
import { ONE_PER_CALL, subscribeWebhook } from "./support/route.js";
import { createClassicBus } from "./support/rules.js";
import { suiteScope } from "./support/scope.js";
import { filtering, retrying } from "./support/subscriber.js";
import { waitUntil } from "./support/wait.js";

const MARKUP = "<img id=planted src=x onerror=alert(1)>";

const skip =
  (SANITIZED && "the page is the same on every build") ||
  (parseInt(process.versions.node) < 20 && "Playwright needs Node.js 20");

describe("the console", { skip }, () => {
  const daemon = sharedDaemon();
  const scope = suiteScope();
  const ids = {};
  let browser, tab, orders, fulfilment, billing, legacy, rule;

  async function put(DetailType, detail, Source = "shop") {
    const Entries = [{ Source, DetailType, Detail: JSON.stringify(detail) }];
    return (await daemon.client.putEvents({ EventBusArn: orders, Entries })).Entries[0].EventId;
  }

  /** And that the markup has made no element. */
  async function seesMarkup(...texts) {
    await tab.sees(MARKUP, ...texts);
    assert.equal(await tab.page.locator("#planted").count(), 0);
  }

  before(async () => {
    browser = await launchBrowser(scope);
    orders = await createBus(daemon, { Name: "orders" });
    const wanting = (Name, type) => ({ Name, ...filtering({ DATA: { "detail-type": [type] } }) });
    fulfilment = await subscribeWebhook(
      scope,
      daemon,
      orders,
      wanting("fulfilment", "order.created"),
    );
    const impatient = { ...wanting("billing", "paid"), ...ONE_PER_CALL, ...retrying(0) };
    const refuse = () => ({ status: 400, body: MARKUP });
    billing = await subscribeWebhook(scope, daemon, orders, impatient, refuse);
    legacy = await createClassicBus(daemon, { Name: "legacy" });
    rule = await legacy.routeToQueue({}, { Name: "to-queue" });
    ids.created = await put("order.created", { total: 20, note: MARKUP });
    ids.typo = await put("order.crated", { total: 30 });
    ids.markup = await put(MARKUP, {}, MARKUP);
    for (const n of range(3)) await put("paid", { n, note: MARKUP });
    await billing.controls.waitForStatus({ FailedEvents: 3 });
    tab = await Tab.open(scope, browser, daemon.url);
  });

  it("signs in with the right secret only, and neither sends nor stores it", async () => {
    await tab.submitKey({ ...ROOT_KEY, secretAccessKey: "wrong" });
    await tab.sees("the secret is wrong");
    await tab.signIn();
    await tab.sees("Needs attention", "billing", "3 failed", "legacy");
    await tab.main.locator("polyline").first().waitFor({ state: "attached" });
    const sent = tab.requests.map((r) => [r.url(), r.headers(), r.postData()]);
    assert.ok(!JSON.stringify(sent).includes(ROOT_KEY.secretAccessKey));
    const stored = await tab.page.context().storageState({ indexedDB: true });
    assert.deepEqual(stored, { cookies: [], origins: [] });
    assert.equal(await tab.page.evaluate("sessionStorage.length"), 0);
  });

  it("leads from an unmatched type to its trace, and on to the filter that missed it", async () => {
    await tab.go("unmatched");
    await seesMarkup("order.crated");
    await tab.main.getByRole("link", { name: ids.typo.slice(0, 8) }).click();
    await tab.sees(/detail-type is "order.crated"; fulfilment wants/, ROOT_KEY.accessKeyId);
    const fate = tab.main.locator(".row", { hasText: "fulfilment" });
    await fate.getByRole("link", { name: "Try its filter" }).click();
    await tab.sees("1 of 6 events match", /detail-type is "order.crated"/);
    await tab.fill("Filter pattern", '{"detail-type": [{"prefix": "order."}]}');
    await tab.fill("JSONata expression", '{"double": $events.Data.detail.total * 2}');
    await tab.sees("2 of 6 events match", '"double": 60');
    await tab.fill("JSONata expression", `$error("${MARKUP}")`);
    await tab.sees("D3137");
    await seesMarkup();
  });

  it("traces an event into a queue, and shows markup as text", async () => {
    const [id] = await legacy.put({ note: MARKUP });
    await rule.controls.caughtUp();
    await tab.go("trace", { id });
    await seesMarkup("to-queue", "Arrived in", "waiting");
    await tab.go("trace", { id: ids.markup });
    await seesMarkup("unmatched");
    await new Contract(daemon, legacy.arn).call("PutContract", { UnknownTypes: "REPORT" });
    const [unknown] = await legacy.putEntries([legacy.entry({}, { DetailType: MARKUP })]);
    await tab.go("trace", { id: unknown });
    await seesMarkup("It breaks the contract");
    await tab.go("subscriber", { arn: MARKUP });
    await seesMarkup();
    await subscribe(daemon, await createBus(daemon), "http://127.0.0.1:1/<b/id=planted>");
    await tab.go("map");
    await tab.sees("http://127.0.0.1:1");
    assert.equal(await tab.main.locator("#planted, a:not([href^='#/'])").count(), 0);
  });

  it("says in a trace why an event is being retried", async (t) => {
    const bus = await createBus(daemon);
    const { controls } = await subscribeWebhook(t, daemon, bus, {}, () => ({ status: 500, body: MARKUP }));
    const [{ EventId }] = await publish(daemon, bus, [jsonEntry({})]);
    await waitUntil("it has been tried", async () => (await controls.status()).LastError);
    await tab.go("trace", { id: EventId });
    await seesMarkup("retrying", "HTTP status 500");
    await daemon.client.deleteSubscriber({ SubscriberArn: controls.arn });
  });

  it("searches a bus, pages through it, and follows it", async () => {
    const bus = await createBus(daemon);
    const entries = range(60).map((n) => jsonEntry({ n }, { group: n === 7 ? MARKUP : "g" }));
    await publish(daemon, bus, entries);
    await tab.go("events", { bus });
    await tab.press("Older");
    await seesMarkup("Found 60");
    await tab.fill("Pattern", '{"n": [{"numeric": [">", 57]}]}');
    await tab.press("Search");
    await tab.sees("Found 2 among 60");
    await tab.main.getByLabel("Live tail").check();
    await tab.sees("Following the bus");
    await publish(daemon, bus, [jsonEntry({ n: -1 }), rawEntry('{"n":12345678901234567890}')]);
    await tab.main.locator("summary", { hasText: "12345678901234567890" }).click();
    await tab.sees('"n": 12345678901234567890');
    assert.equal(await tab.main.locator("details").count(), 3);
  });

  it("discards and redrives failures", async () => {
    await tab.go("failures");
    await tab.main.getByRole("link", { name: "billing" }).click();
    await seesMarkup("400");
    await tab.confirm("Discard");
    await tab.sees("Discarded 1 event.");
    billing.webhook.answer = () => 200;
    await tab.confirm("Redrive all", "Redrive");
    await tab.sees("Redriving 2 events.", "The list is empty.");
    assert.deepEqual(billing.webhook.delivered.map(({ detail }) => detail.n).sort(), [1, 2]);
  });

  it("moves dead letters back", async () => {
    const { source, dead } = await withDeadLetters(daemon, [{ MessageBody: MARKUP }]);
    await tab.go("overview");
    await tab.main.getByRole("row", { name: "1 dead letter" }).getByRole("link").click();
    await tab.sees(dead.arn);
    await seesMarkup();
    await tab.confirm("Redrive");
    await waitUntil("it is back", async () => (await source.counts()).visible === 1);
  });

  it("pauses and resumes a subscriber and a pipe, and warns before it disables a rule", async () => {
    await tab.go("subscriber", { arn: fulfilment.subscriber });
    await tab.press("Pause");
    await tab.sees("Paused.");
    assert.equal((await fulfilment.controls.status()).State, "STOPPED");
    await put("order.created", { total: 1 });
    await tab.press("Resume");
    await fulfilment.webhook.waitForDelivered(2);

    const pipe = await createPipe(daemon, await createQueue(daemon), await createQueue(daemon));
    await tab.go("subscriber", { arn: pipeArn(pipe.Name) });
    await tab.sees(pipe.Name);
    await tab.press("Pause");
    await tab.sees("Paused.");
    assert.equal((await pipes(daemon).describePipe(pipe)).DesiredState, "STOPPED");

    await tab.go("subscriber", { arn: rule.controls.arn });
    await tab.confirm("Disable rule");
    await tab.sees("Disabled.");
    assert.equal((await legacy.call("describeRule", { Name: rule.Name })).State, "DISABLED");
  });

  it("publishes to either kind of bus", async () => {
    for (const bus of [await createBus(daemon), legacy.arn]) {
      await tab.go("publish", { bus });
      await tab.fill("Payload", "{");
      await tab.press("Publish");
      await tab.main.getByRole("alert").waitFor();
      await tab.fill("Payload", '{"from": "cönsole"}');
      await tab.page.keyboard.press("Control+Enter");
      await tab.sees("Published.");
      assert.deepEqual((await readData(daemon, bus)).at(-1).detail, { from: "cönsole" });
    }
  });

  it("keeps a map of hundreds short, and finds one among them", async () => {
    const [bus, queue] = [await createBus(daemon), await createQueue(daemon)];
    await Promise.all(
      range(200).map((n) => subscribe(daemon, bus, queue.arn, { Name: `many-${n}` })),
    );
    await tab.go("map");
    await tab.sees("194 hidden", "to-queue", "classic bus");
    await tab.fill("Filter the map", "many-173");
    await tab.sees("many-173", "1 route");
    assert.match(tab.page.url(), /#\/map\?find=many-173$/);
  });

  it("is driven by keys, and changes its theme", async () => {
    const { keyboard } = tab.page;
    await keyboard.press("Escape");
    await keyboard.type("gc");
    await tab.sees("One healthy node", /iB of /);
    await keyboard.type("gd");
    await tab.sees("trestle unmatched orders");
    await keyboard.type(`/${ids.created}\n`);
    await tab.sees("delivered");
    await keyboard.type("j\n");
    await tab.sees("Being retried");
    const background = () => tab.page.evaluate("getComputedStyle(document.body).color");
    const light = await background();
    await tab.press("Theme", tab.page);
    assert.notEqual(await background(), light);
  });

  it("lets a new tab in at its link, and signs all out together", async () => {
    const other = new Tab(await tab.page.context().newPage(), daemon.url);
    await other.go("trace", { id: ids.typo });
    await other.sees("order.crated");
    await other.press("Sign out", other.page);
    for (const each of [tab, other]) await each.sees("Secret access key");
    await other.page.close();
  });

  it("shows a narrow key each denial in its place, whatever the browser's clock", async () => {
    const { credentials } = await createKey(rootOf(daemon), { Preset: "read-only" });
    await tab.page.clock.setSystemTime(Date.now() - 3_600_000);
    await tab.signIn(credentials);
    await tab.go("events", { bus: orders });
    await tab.sees(/not authorized to perform: events:ReadEvents/);
    await tab.go("subscriber", { arn: fulfilment.subscriber });
    await tab.press("Pause");
    await tab.sees(
      /not authorized to perform: events:UpdateSubscriber/,
      "order.created",
      "running",
    );
  });

  it("works on a follower, and shows a node that is lost, and then its own", async (t) => {
    const cluster = await startCluster(t, STEADY);
    const [follower, other] = cluster.others(await cluster.leader());
    const there = await (await Tab.open(t, browser, follower.url)).signIn();
    await there.go("tester", { pattern: '{"a": [1]}' });
    await there.fill(/^Event/, '{"a": 2}');
    await there.sees("a is 2");
    await there.go("cluster");
    await there.sees("All 3 nodes are healthy. It can lose 1 more node");
    await other.kill();
    await there.sees("unreachable", "It can lose 0 more nodes");
    await follower.kill();
    await there.sees("did not answer", "Peer address");
  });

  it("says what to do where the page is not secure", async (t) => {
    const insecure = await Tab.open(t, browser, `http://${INSECURE_HOST}:${daemon.port}`);
    await insecure.sees("needs HTTPS or localhost", `ssh -L 4590:localhost:${daemon.port}`);
    assert.equal(await insecure.page.locator("input").count(), 0);
  });
});
