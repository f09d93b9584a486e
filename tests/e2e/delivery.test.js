import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  FROM_HORIZON,
  createBus,
  jsonEntry,
  publish,
  range,
  rawEntry,
  readBusText,
  readData,
  sequenceNumber,
  subscribe,
} from "./support/bus.js";
import { sharedDaemon, startDaemon } from "./support/daemon.js";
import {
  FIFO,
  ONE_PER_CALL,
  WITH_METADATA,
  ascending,
  batching,
  createRoute,
  subscribeWebhook,
} from "./support/route.js";
import { startWebhook } from "./support/webhook.js";

const BINARY = { type: "application/octet-stream" };
const numbered = (count, options) => range(count).map((n) => jsonEntry(n, options));
const trestleHeaders = ({ headers }) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith("trestle-")));

describe("delivery", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  describe("the call", { concurrency: true }, () => {
    it("is a POST of a JSON array, even for one event", async (t) => {
      const { bus, webhook } = await createRoute(t, daemon);
      const Entries = [{ Source: "shop", DetailType: "Placed", Detail: '{"name":"Zoë"}' }];
      await daemon.client.putEvents({ EventBusArn: bus, Entries });
      const [{ method, url, headers, body, json }] = await webhook.waitForCalls(1);

      assert.deepEqual([method, url], ["POST", "/hook"]);
      assert.equal(headers["content-type"], "application/json; charset=utf-8");
      assert.equal(headers["content-length"], `${body.length}`);
      assert.deepEqual(json, await readData(daemon, bus));
    });

    it("holds RAW payloads byte for byte, and octets as a base64 string", async (t) => {
      const bus = await createBus(daemon);
      const text = '{ "n": 1.10,\n  "big": 12345678901234567890 }';
      const entries = [
        rawEntry(text, { group: "g" }),
        rawEntry([0, 255, 254], { ...BINARY, group: "g" }),
      ];
      await publish(daemon, bus, entries);
      const bodies = async (input, count) => {
        const { webhook } = await subscribeWebhook(t, daemon, bus, {
          ...FIFO,
          ...FROM_HORIZON,
          ...input,
        });
        return (await webhook.waitForCalls(count)).map((call) => call.text);
      };

      assert.deepEqual(await bodies({}, 1), [`[${text},"AP/+"]`]);
      assert.deepEqual(await bodies(ONE_PER_CALL, 2), [text, '"AP/+"']);
    });

    it("holds WITH_METADATA payloads just as ReadEvents gives them", async (t) => {
      const { bus, webhook } = await createRoute(t, daemon, {
        ...FIFO,
        ...ONE_PER_CALL,
        ...WITH_METADATA,
      });
      await publish(daemon, bus, [
        jsonEntry({ n: 1 }, { group: "g", id: "x", metadata: { tenant: 'a"b' } }),
        rawEntry([1, 2, 3], { ...BINARY, group: "g" }),
      ]);
      const calls = await webhook.waitForCalls(2);

      assert.deepEqual(
        calls.map((call) => call.text),
        await readBusText(daemon, bus),
      );
      assert.deepEqual(
        calls.map(({ json }) => [json.Data, json.Metadata]),
        [
          [{ n: 1 }, { tenant: 'a"b' }],
          ["AQID", {}],
        ],
      );
    });

    it("carries the largest event, without asking to continue", async (t) => {
      const { bus, webhook } = await createRoute(t, daemon);
      const bytes = Buffer.alloc(1_048_576, "large");
      await publish(daemon, bus, [rawEntry(bytes, BINARY)]);

      assert.deepEqual(await webhook.waitForDelivered(1), [bytes.toString("base64")]);
      assert.equal(webhook.calls[0].headers.expect, undefined);
    });

    it("goes straight to the target, past any proxy in the environment", async (t) => {
      const proxy = await startWebhook(t);
      const env = { http_proxy: proxy.url, no_proxy: undefined, NO_PROXY: undefined };
      const own = await startDaemon(t, { env });
      const { bus, webhook } = await createRoute(t, own);
      await publish(own, bus, numbered(1));

      await webhook.waitForCalls(1);
      assert.deepEqual(proxy.calls, []);
    });

    it("reuses its connection, also after an error", async (t) => {
      const answer = (call) => ({ status: call.index === 5 ? 500 : 200, body: "a reply" });
      const { bus, webhook } = await createRoute(t, daemon, { ...FIFO, ...ONE_PER_CALL }, answer);
      await publish(daemon, bus, numbered(20, { group: "g" }));
      await webhook.waitForDelivered(20);
      assert.deepEqual(
        webhook.calls.map((call) => call.connection),
        Array(21).fill(1),
      );
    });
  });

  describe("headers", { concurrency: true }, () => {
    it("identify the event of a one-event call", async (t) => {
      const { bus, webhook } = await createRoute(t, daemon, WITH_METADATA);
      const [alone] = await publish(daemon, bus, [jsonEntry("alone")]);
      await webhook.waitForCalls(1);
      const [grouped] = await publish(daemon, bus, [jsonEntry("grouped", { group: "cart-7" })]);
      const calls = await webhook.waitForCalls(2);

      assert.deepEqual(calls.map(trestleHeaders), [
        {
          "trestle-event-id": alone.EventId,
          "trestle-event-group-id": calls[0].payloads[0].SystemMetadata.EventGroupId,
          "trestle-sequence-number": sequenceNumber(0),
          "trestle-attempt": "1",
        },
        {
          "trestle-event-id": grouped.EventId,
          "trestle-event-group-id": "cart-7",
          "trestle-sequence-number": sequenceNumber(1),
          "trestle-group-sequence": "1",
          "trestle-attempt": "1",
        },
      ]);
    });

    it("carry any group id safely", async (t) => {
      const groups = [
        "a\r\nX-Injected: 1",
        " padded ",
        "100%25",
        "a+b",
        "nul\u0000end",
        "📦".repeat(128),
      ];
      const { bus, webhook } = await createRoute(t, daemon, ONE_PER_CALL);
      await publish(
        daemon,
        bus,
        groups.map((group) => jsonEntry(group, { group })),
      );

      for (const { headers, json } of await webhook.waitForCalls(groups.length)) {
        assert.match(headers["trestle-event-group-id"], /^[!-~]+$/);
        assert.equal(decodeURIComponent(headers["trestle-event-group-id"]), json);
        assert.equal(headers["x-injected"], undefined);
      }
    });

    it("name no event when the call has several", async (t) => {
      const { bus, webhook } = await createRoute(t, daemon, batching(2, 300));
      await publish(daemon, bus, numbered(2));
      const [call] = await webhook.waitForCalls(1);
      assert.deepEqual([call.json, trestleHeaders(call)], [[0, 1], {}]);
    });
  });

  describe("HttpParameters", { concurrency: true }, () => {
    async function callWith(t, urlTail, HttpParameters) {
      const [bus, webhook] = [await createBus(daemon), await startWebhook(t)];
      await subscribe(daemon, bus, webhook.url + urlTail, {
        InvokeConfiguration: { HttpParameters },
      });
      await publish(daemon, bus, numbered(1));
      return (await webhook.waitForCalls(1))[0];
    }

    it("add headers", async (t) => {
      const HeaderParameters = { Authorization: "Bearer abc", "X-Note": "a; b: {c}" };
      const { headers } = await callWith(t, "", { HeaderParameters });
      assert.deepEqual([headers.authorization, headers["x-note"]], ["Bearer abc", "a; b: {c}"]);
    });

    it("add to the URL's own query, as text", async (t) => {
      const QueryStringParameters = { "a&b": "c=d #é+%20\n" };
      const { url } = await callWith(t, "?own=1", { QueryStringParameters });
      const query = Object.fromEntries(new URLSearchParams(url.slice("/hook".length)));
      assert.deepEqual(query, { own: "1", ...QueryStringParameters });
    });

    it("fill the path's stars in order, one segment each", async (t) => {
      const { url } = await callWith(t, "/*/items/*", { PathParameterValues: ["a/../b?c", "é *"] });
      assert.deepEqual(url.split("/").map(decodeURIComponent), [
        "",
        "hook",
        "a/../b?c",
        "items",
        "é *",
      ]);
    });
  });

  describe("batches", { concurrency: true }, () => {
    for (const [size, sizes] of [
      [undefined, [10, 10, 5]],
      [7, [7, 7, 1]],
      [500, [500, 100]],
    ]) {
      it(`of a backlog are full at MaxBatchSize ${size ?? "10, the default"}`, async (t) => {
        const total = sizes.reduce((a, b) => a + b);
        const bus = await createBus(daemon);
        await publish(daemon, bus, numbered(total, { group: "g" }));
        const input = { ...FIFO, ...FROM_HORIZON, ...batching(size) };
        const { webhook } = await subscribeWebhook(t, daemon, bus, input);

        assert.deepEqual(await webhook.waitForDelivered(total), range(total));
        assert.deepEqual(
          webhook.calls.map((call) => call.json.length),
          sizes,
        );
      });
    }

    it("gather events during the window, and leave as soon as they are full", async (t) => {
      const { bus, webhook } = await createRoute(t, daemon, batching(3, 300));
      for (const entry of numbered(3)) await publish(daemon, bus, [entry]);
      assert.deepEqual((await webhook.waitForCalls(1))[0].json, [0, 1, 2]);
    });

    it("leave part full when the window ends", async (t) => {
      const { bus, webhook } = await createRoute(t, daemon, batching(10, 1));
      const start = Date.now();
      await publish(daemon, bus, numbered(2));
      const [call] = await webhook.waitForCalls(1);

      assert.deepEqual(call.json, [0, 1]);
      assert.ok(call.time - start >= 900, `It left after ${call.time - start} ms`);
    });
  });

  it("gives each subscriber of a bus every event, and none of another bus", async (t) => {
    const [bus, other] = [await createBus(daemon), await createBus(daemon)];
    const routes = await Promise.all(range(5).map(() => subscribeWebhook(t, daemon, bus)));
    await subscribeWebhook(t, daemon, bus, {}, () => 500);
    await publish(daemon, other, [jsonEntry(-1)]);
    await publish(daemon, bus, numbered(300));

    for (const { webhook } of routes) {
      assert.deepEqual(ascending(await webhook.waitForDelivered(300)), range(300));
    }
  });
});
