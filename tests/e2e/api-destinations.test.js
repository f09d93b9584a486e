// Delivery to API destinations, with each kind of connection.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  ROLE_ARN,
  createBus,
  jsonEntry,
  publish,
  range,
  rawEntry,
  subscribe,
} from "./support/bus.js";
import {
  apiKey,
  basic,
  classic,
  createConnection,
  createDestination,
  oauth,
  plain,
  secret,
  startTokenServer,
  tokenReply,
} from "./support/classic.js";
import { sharedDaemon } from "./support/daemon.js";
import { members, refused } from "./support/expect.js";
import { Markers } from "./support/markers.js";
import { ONE_PER_CALL } from "./support/route.js";
import { Controls, retrying } from "./support/subscriber.js";
import { MiB } from "./support/usage.js";
import { gate, waitPast } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const withHttp = (HttpParameters) => ({ InvokeConfiguration: { HttpParameters } });
const bearerOf = ({ headers }) => headers.authorization.replace("Bearer ", "");

describe("an API destination", () => {
  const daemon = sharedDaemon({ args: ["--threads", "2"] });

  /**
   * A `bus` with `count` subscribers to a new `destination`. `send(value)` publishes one event and
   * returns the `webhook`'s next call; `fail(value)` returns its entry on the first's failure list.
   */
  async function stage(t, auth, { path = "", settings, input, count = 1 } = {}) {
    const webhook = await startWebhook(t);
    const [bus, connection] = await Promise.all([
      createBus(daemon),
      createConnection(daemon, auth),
    ]);
    const destination = await createDestination(daemon, connection, webhook.url + path, settings);
    const add = async () => {
      const definition = { ...ONE_PER_CALL, ...retrying(0), ...input };
      return new Controls(
        daemon,
        await subscribe(daemon, bus, destination.ApiDestinationArn, definition),
      );
    };
    const subscribers = await Promise.all(range(count).map(add));
    const put = (...values) =>
      publish(
        daemon,
        bus,
        values.map((value) => jsonEntry(value)),
      );
    const send = async (value = {}) => {
      const before = webhook.calls.length;
      await put(value);
      return (await webhook.waitForCalls(before + 1))[before];
    };
    const fail = async (value = {}) => {
      const before = (await subscribers[0].failures()).length;
      await put(value);
      return (await subscribers[0].waitForFailures(before + 1)).at(-1);
    };
    return { webhook, bus, connection, destination, subscribers, put, send, fail };
  }

  it("gives up at once an event whose own values make no request", async (t) => {
    const input = { ...withHttp({ HeaderParameters: { a: "{% $events.Data %}" } }), RetryPolicy: {} };
    const { send, fail } = await stage(t, undefined, { input });
    assert.equal((await fail("a\nb")).State, "FAILED");
    assert.equal((await send("fine")).headers.a, "fine");
  });

  it("gets the subscriber's parameters and the connection's, which win", async (t) => {
    const InvocationHttpParameters = {
      HeaderParameters: [plain("X-Both", "connection")],
      QueryStringParameters: [secret("both", "a&b")],
      BodyParameters: [secret("both", 'con"nection')],
    };
    const { webhook, bus } = await stage(t, basic("ann", "pä:ss", { InvocationHttpParameters }), {
      path: "/*/of/*?fixed=1",
      settings: { HttpMethod: "PATCH" },
      input: withHttp({
        PathParameterValues: ["a/b", "{% $events.Data.id %}"],
        HeaderParameters: { "x-both": "subscriber", "X-Own": "own", authorization: "mine" },
        QueryStringParameters: { both: "subscriber", own: "1" },
      }),
    });
    const data = '{"id":"7","both":1,"n":[12345678901234567890.10]}';
    const [{ EventId }] = await publish(daemon, bus, [rawEntry(data)]);
    const [{ method, url, headers, text }] = await webhook.waitForCalls(1);
    assert.deepEqual(
      [method, url.toLowerCase()],
      ["PATCH", "/hook/a%2fb/of/7?fixed=1&both=a%26b&own=1"],
    );
    assert.equal(text, '{"id":"7","n":[12345678901234567890.10],"both":"con\\"nection"}');
    const expected = {
      authorization: `Basic ${Buffer.from("ann:pä:ss").toString("base64")}`,
      "content-type": "application/json; charset=utf-8",
      "user-agent": "Amazon/EventBridge/ApiDestinations",
      ...{ "x-both": "connection", "x-own": "own", "trestle-event-id": EventId },
    };
    assert.deepEqual({ ...headers, ...expected }, { ...headers });
  });

  it("adds body parameters to each object of a batch, and fails other payloads", async (t) => {
    const InvocationHttpParameters = { BodyParameters: [plain("k", "v")] };
    const { webhook, put, fail } = await stage(t, apiKey("K", "v", { InvocationHttpParameters }), {
      input: { BatchConfiguration: { MaxBatchSize: 10 } },
    });
    await put({ n: 1 }, {});
    assert.deepEqual(await webhook.waitForDelivered(2), [{ n: 1, k: "v" }, { k: "v" }]);
    assert.match((await fail("text")).ErrorMessage, /BodyParameters.*not a JSON object/);
  });

  it("follows each change at the next call, on a connection that stays open", async (t) => {
    const { connection, destination, subscribers, send } = await stage(t, apiKey("X-Key", "one"));
    const api = classic(daemon);
    const first = await send();
    assert.equal(first.headers["x-key"], "one");
    await api.updateConnection({ Name: connection.Name, ...apiKey("X-Key", "two") });
    for (const HttpMethod of ["GET", "HEAD", "PUT", "DELETE", "OPTIONS", "POST"]) {
      await subscribers[0].caughtUp();
      await api.updateApiDestination({ Name: destination.Name, HttpMethod });
      const call = await send();
      assert.deepEqual(
        [call.method, call.headers["x-key"], call.text, call.connection],
        [HttpMethod, "two", /GET|HEAD/.test(HttpMethod) ? "" : "{}", first.connection],
      );
    }
  });

  for (const [operation, part, code, message] of [
    ["deauthorizeConnection", "connection", "ACCESS_DENIED", /connection is deauthorized/],
    ["deleteConnection", "connection", "RESOURCE_NOT_FOUND", /connection does not exist/],
    ["deleteApiDestination", "destination", "RESOURCE_NOT_FOUND", /destination does not exist/],
  ]) {
    it(`fails without a call after ${operation}`, async (t) => {
      const scene = await stage(t);
      await classic(daemon)[operation]({ Name: scene[part].Name });
      const { ErrorCode, ErrorMessage } = await scene.fail();
      assert.equal(ErrorCode, code);
      assert.match(ErrorMessage, message);
      assert.equal(scene.webhook.calls.length, 0);
    });
  }

  it("refuses parameters that it cannot have", async (t) => {
    const { bus, destination } = await stage(t, undefined, { count: 0 });
    const arn = destination.ApiDestinationArn;
    for (const [target, parameters, message] of [
      [arn, { InvocationTimeoutSeconds: "3" }, /InvocationTimeoutSeconds/],
      [arn, { HeaderParameters: { Host: "other" } }, /must not set Host/],
      [arn.replace("us-east-1", "eu-west-1"), {}, /not an API destination of this broker/],
    ]) {
      await refused(subscribe(daemon, bus, target, withHttp(parameters)), "InvalidInput", message);
    }
  });

  it("keeps one rate for all its subscribers, which take turns", async (t) => {
    const { webhook, subscribers, put } = await stage(t, undefined, {
      settings: { InvocationRateLimitPerSecond: 40 },
      count: 3,
    });
    const tag = (s, n) =>
      s.update({
        InvokeConfiguration: {
          RoleArn: ROLE_ARN,
          HttpParameters: { HeaderParameters: { n: `${n}` } },
        },
      });
    await Promise.all(subscribers.map(tag));
    const start = Date.now();
    await put(...range(8));
    const calls = await webhook.waitForCalls(24);
    for (const { index, time } of calls)
      assert.ok(time - start >= 25 * index - 10, `call ${index}`);
    assert.equal(new Set(calls.slice(0, 16).map(({ headers }) => headers.n)).size, 3);
  });

  it("gets one new token for all calls after a 401 or 407, and after a change", async (t) => {
    const server = await startTokenServer(t);
    const { webhook, connection, subscribers, put } = await stage(t, oauth(server.url), {
      count: 4,
    });
    const round = async (status) => {
      const before = webhook.calls.length;
      webhook.answer = () => webhook.waitForCalls(before + 4).then(() => status);
      await put({});
      await Promise.all(subscribers.map((s) => s.caughtUp()));
      return [...new Set(webhook.calls.slice(before).map(bearerOf))];
    };
    assert.deepEqual(await round(200), ["token-1"]);
    assert.deepEqual(await round(401), ["token-1"]);
    assert.deepEqual(await round(200), ["token-2"]);
    assert.deepEqual(await round(407), ["token-2"]);
    assert.deepEqual(await round(200), ["token-3"]);
    await classic(daemon).updateConnection({ Name: connection.Name, Description: "changed" });
    assert.deepEqual(await round(200), ["token-4"]);
    assert.equal(server.calls.length, 4);
  });

  it("renews a token before it expires", async (t) => {
    const server = await startTokenServer(t, "1");
    const { send } = await stage(t, oauth(server.url));
    server.answer = () => tokenReply("renewed");
    await waitPast(server.calls[0].time + 510);
    assert.equal(bearerOf(await send()), "renewed");
  });

  it("waits out a token server that is away, and spends no attempt on it", async (t) => {
    const server = await startTokenServer(t);
    const { connection, send } = await stage(t, oauth(server.url));
    await classic(daemon).updateConnection({ Name: connection.Name, Description: "" });
    server.answer = ({ index }) => (index === 1 ? 503 : tokenReply("back"));
    assert.equal(bearerOf(await send()), "back");
  });

  it("spends an attempt on a token reply that is too large", async (t) => {
    const server = await startTokenServer(t);
    const { connection, fail } = await stage(t, oauth(server.url));
    await classic(daemon).updateConnection({ Name: connection.Name, Description: "" });
    server.answer = () => tokenReply("x".repeat(6 * MiB));
    assert.match((await fail()).ErrorMessage, /no OAuth token: the reply has more than 6291456/);
  });

  it("fails while there is no token, and outlives a subscriber that was fetching one", async (t) => {
    const server = await startTokenServer(t);
    const { connection, fail } = await stage(t, oauth(server.url));
    const forget = () =>
      classic(daemon).updateConnection({ Name: connection.Name, Description: "" });
    await forget();
    server.answer = () => ({ status: 400, body: '{"error":"invalid_scope"}' });
    const { ErrorCode, ErrorMessage } = await fail();
    assert.equal(ErrorCode, "ACCESS_DENIED");
    assert.match(ErrorMessage, /no OAuth token: HTTP status 400, invalid_scope/);

    const webhook = await startWebhook(t);
    const { ApiDestinationArn } = await createDestination(daemon, connection, webhook.url);
    const join = async () => {
      const bus = await createBus(daemon);
      const subscriber = new Controls(daemon, await subscribe(daemon, bus, ApiDestinationArn));
      await publish(daemon, bus, [jsonEntry({})]);
      await subscriber.waitForStatus({ UnreadEvents: 0 });
      return { SubscriberArn: subscriber.arn };
    };
    server.answer = ({ index }) => (index === 2 ? gate() : tokenReply("second"));
    const fetching = await join();
    await server.waitForCalls(3);
    const [leaving] = [await join(), await join()];
    await daemon.client.deleteSubscriber(leaving);
    await daemon.client.deleteSubscriber(fetching);
    assert.equal(bearerOf((await webhook.waitForCalls(1))[0]), "second");
  });

  it("works after a crash, and leaves no secret in a reply, a file or the log", async (t) => {
    const markers = new Markers();
    const [password, token] = [markers.text("a password"), markers.text("a token")];
    const clientSecret = markers.text("a client secret");
    const InvocationHttpParameters = {
      QueryStringParameters: [secret("k", markers.text("a query"))],
    };
    const server = await startWebhook(t, () => tokenReply(token));
    const scenes = [
      await stage(t, basic("ann", password)),
      await stage(t, apiKey("X-Key", "key", { InvocationHttpParameters })),
      await stage(t, oauth(server.url, clientSecret)),
    ];
    const quotes = [() => password.slice(0, 9), ({ url }) => url, bearerOf];
    const describeAll = ({ connection, destination }) => [
      classic(daemon).describeConnection({ Name: connection.Name }).then(members),
      classic(daemon).describeApiDestination({ Name: destination.Name }).then(members),
    ];
    const before = await Promise.all(scenes.flatMap(describeAll));
    await Promise.all(scenes.map(({ send }) => send()));
    markers.assertHidden(daemon);

    await daemon.killAndRestart();
    assert.deepEqual(await Promise.all(scenes.flatMap(describeAll)), before);
    for (const [n, { webhook, subscribers, fail }] of scenes.entries()) {
      await subscribers[0].caughtUp();
      webhook.answer = (call) => ({ status: 400, body: `bad ${quotes[n](call)}` });
      assert.match((await fail()).ErrorMessage, /HTTP status 400.*withheld/);
    }
    scenes[0].webhook.answer = () => ({ status: 400, body: "no such order" });
    assert.match((await scenes[0].fail()).ErrorMessage, /no such order/);
    assert.equal(new URLSearchParams(server.calls[1].text).get("client_secret"), clientSecret);
    await daemon.stop();
    markers.assertHidden(daemon);
    await daemon.start();
    assert.deepEqual(await Promise.all(scenes.flatMap(describeAll)), before);
  });
});
