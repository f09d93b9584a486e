import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  createBus,
  jsonEntry,
  publish,
  range,
  rawEntry,
  readData,
  sequenceNumber,
} from "./support/bus.js";
import {
  READY_REQUEST,
  assertServes,
  bytesOf,
  connect,
  headOf,
  idleConnection,
} from "./support/connection.js";
import { sharedDaemon } from "./support/daemon.js";
import { UUID, assertSince, refused } from "./support/expect.js";
import { call, decode, send, signedRequest } from "./support/signed.js";
import { waitUntil } from "./support/wait.js";

const MIB = 1_048_576;
const CHUNKED = { "transfer-encoding": "chunked" };
const POST = "POST /service/AWSEventsV2/operation/ListEventBuses HTTP/1.1\r\nHost: trestle\r\n";

const chunk = (bytes) =>
  Buffer.concat([`${bytes.length.toString(16)}\r\n`, bytes, "\r\n"].map((p) => Buffer.from(p)));
const publishRequest = (daemon, bus, value) =>
  signedRequest(daemon, "PutRawEvents", { EventBusArn: bus, Entries: [jsonEntry(value)] });

describe("HTTP", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  describe("replies", () => {
    it("have the protocol's headers, on success and on error", async () => {
      const start = Date.now();
      const reply = async (input) =>
        send(daemon, await signedRequest(daemon, "ListEventBuses", input));
      const [good, bad] = [await reply({}), await reply({ MaxResults: 0 })];

      assert.deepEqual([good.status, bad.status], [200, 400]);
      for (const { headers, body } of [good, bad]) {
        assert.equal(headers["smithy-protocol"], "rpc-v2-cbor");
        assert.equal(headers["content-type"], "application/cbor");
        assert.equal(headers["content-length"], `${body.length}`);
        assert.match(headers["x-amzn-requestid"], UUID);
        assertSince(new Date(headers.date), start - 2000);
      }
      assert.notEqual(good.headers["x-amzn-requestid"], bad.headers["x-amzn-requestid"]);
      assert.deepEqual(Object.keys(decode(bad.body)).sort(), ["Message", "__type"]);
      assert.equal(decode(bad.body).__type, "com.amazonaws.eventbridgev2#InvalidInputException");
    });

    it("are an empty map when there is no output", async () => {
      const request = await signedRequest(daemon, "DeleteEventBus", {
        EventBusArn: await createBus(daemon),
      });
      assert.equal((await send(daemon, request)).body.toString("hex"), "a0");
    });

    it("name an operation that the daemon does not have", async () => {
      await refused(call(daemon, "ReadEvents", {}), "UnknownOperation", /ReadEvents/);
      await refused(call(daemon, "ListEventBuses", {}, { service: "Other" }), "UnknownOperation");
      await refused(call(daemon, "ListEventBuses", {}, { method: "PUT" }), "UnknownOperation");
      await refused(call(daemon, "", {}, { path: "/" }), "UnknownOperation");
    });
  });

  describe("framing", { concurrency: true }, () => {
    it("answers pipelined requests in order", async (t) => {
      const bus = await createBus(daemon);
      const requests = await Promise.all(range(50).map((n) => publishRequest(daemon, bus, n)));
      const connection = await connect(t, daemon);
      await connection.write(Buffer.concat(requests.map(bytesOf)));

      for (const n of range(50)) {
        assert.equal((await connection.output()).Entries[0].SequenceNumber, sequenceNumber(n));
      }
      assert.deepEqual(await readData(daemon, bus), range(50));
    });

    const senders = {
      "one byte at a time": async (connection, request) => {
        for (const byte of bytesOf(request)) await connection.write(Buffer.of(byte));
      },
      "in chunks, with a trailer": async (connection, { body, ...request }) => {
        await connection.write(headOf(request, CHUNKED));
        for (let at = 0; at < body.length; at += 17)
          await connection.write(chunk(body.subarray(at, at + 17)));
        await connection.write("0\r\nX-Trailer: 1\r\n\r\n");
      },
      "after 100 Continue": async (connection, request) => {
        await connection.begin(request);
        await connection.write(request.body);
      },
      "by a client that then closes its own side": (connection, request) => {
        connection.socket.end(bytesOf(request));
      },
    };
    for (const [name, sendRequest] of Object.entries(senders)) {
      it(`takes a request sent ${name}`, async (t) => {
        const bus = await createBus(daemon);
        const connection = await connect(t, daemon);
        await sendRequest(connection, await publishRequest(daemon, bus, name));

        assert.equal((await connection.output()).FailedEntryCount, 0);
        assert.deepEqual(await readData(daemon, bus), [name]);
      });
    }

    for (const head of ["HTTP/1.0", "HTTP/1.1\r\nHost: trestle\r\nConnection: close"]) {
      it(`hangs up after the reply to ${JSON.stringify(head)}`, async (t) => {
        const connection = await connect(t, daemon);
        await connection.write(`GET /ready ${head}\r\n\r\n`);
        assert.equal((await connection.reply()).status, 200);
        await connection.closed();
      });
    }
  });

  describe("bad requests get the API's error, then a hang-up", { concurrency: true }, () => {
    const malformed = {
      "plain words": "hello there\r\n\r\n",
      "a TLS greeting": Buffer.from("16030100a5010000a10303", "hex"),
      "an HTTP/2 greeting": "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
      "an unknown version": "POST / HTTP/7.7\r\n\r\n",
      "a header without a colon": `${POST}no colon\r\n\r\n`,
      "a NUL in a header": `${POST}X-A: a\u0000b\r\n\r\n`,
      "a negative length": `${POST}Content-Length: -1\r\n\r\n`,
      "a length beyond 64 bits": `${POST}Content-Length: 99999999999999999999999\r\n\r\n`,
      "two lengths": `${POST}Content-Length: 1\r\nContent-Length: 2\r\n\r\nab`,
      "both a length and chunks": `${POST}Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n`,
      "a bad chunk size": `${POST}Transfer-Encoding: chunked\r\n\r\nxyz\r\n`,
    };
    const oversize = {
      "a long path": `POST /${"a".repeat(20_000)} HTTP/1.1\r\n\r\n`,
      "a long header": `${POST}X-A: ${"a".repeat(20_000)}\r\n\r\n`,
      "too many headers": `${POST}${"X-A: a\r\n".repeat(64)}\r\n`,
      "a large body, before it is sent": `${POST}Content-Length: ${2 * MIB + 1}\r\nExpect: 100-continue\r\n\r\n`,
      "a large body in chunks": `${POST}Transfer-Encoding: chunked\r\n\r\n${`${chunk("a".repeat(MIB))}`.repeat(3)}`,
    };
    for (const [error, cases] of [
      ["Serialization", malformed],
      ["InvalidInput", oversize],
    ]) {
      for (const [name, bytes] of Object.entries(cases)) {
        it(`${error} for ${name}`, async (t) => {
          const connection = await connect(t, daemon);
          await connection.write(bytes);
          await refused(connection.output(), error);
          await connection.closed();
          await assertServes(daemon);
        });
      }
    }

    const crowd = `${"X-A: a\r\n".repeat(65)}\r\n`;
    for (const [start, form] of [
      ["GET /console/ HTTP/1.1\r\n", /^A request may have/],
      ["POST /webhooks/x HTTP/1.1\r\n", /^\{.*A request may have/],
      ["GET /?Action=ListQueues HTTP/1.1\r\n", /<Message>A request may have/],
    ]) {
      it(`in the protocol of ${start.trim()}, even before the head has ended`, async (t) => {
        const connection = await connect(t, daemon);
        await connection.write(start + crowd);
        assert.match(String((await connection.reply()).body), form);
      });
    }

    it("after the good request in front of them is answered", async (t) => {
      const connection = await connect(t, daemon);
      const request = await publishRequest(daemon, await createBus(daemon), 1);
      await connection.write(Buffer.concat([bytesOf(request), Buffer.from("nonsense\r\n")]));

      assert.equal((await connection.output()).FailedEntryCount, 0);
      await refused(connection.output(), "Serialization");
    });
  });

  for (const size of [3, 20]) {
    it(`tells the SDK why a body of ${size} MiB is refused`, async () => {
      const bus = await createBus(daemon);
      await refused(
        publish(daemon, bus, [rawEntry(Buffer.alloc(size * MIB))]),
        "InvalidInput",
        /size/,
      );
      await publish(daemon, bus, [jsonEntry("small")]);
      assert.deepEqual(await readData(daemon, bus), ["small"]);
    });
  }

  describe("clients that vanish", { concurrency: true }, () => {
    for (const vanish of ["destroy", "resetAndDestroy"]) {
      it(`by ${vanish}() in mid-request leave nothing behind`, async (t) => {
        const bus = await createBus(daemon);
        const bytes = bytesOf(await publishRequest(daemon, bus, "cut off"));
        for (const size of [0, 1, 100, bytes.indexOf("\r\n\r\n") + 4, bytes.length - 1]) {
          const connection = await connect(t, daemon);
          await connection.write(bytes.subarray(0, size));
          connection.socket[vanish]();
        }
        await publish(daemon, bus, [jsonEntry("whole")]);
        assert.deepEqual(await readData(daemon, bus), ["whole"]);
      });

      it(`by ${vanish}() before the reply can publish again safely`, async (t) => {
        const bus = await createBus(daemon);
        const entries = range(40).map((n) => jsonEntry(n, { id: `${n}` }));
        for (const entry of entries) {
          const request = await signedRequest(daemon, "PutRawEvents", {
            EventBusArn: bus,
            Entries: [entry],
          });
          const connection = await connect(t, daemon);
          await connection.write(bytesOf(request));
          connection.socket[vanish]();
        }
        await publish(daemon, bus, entries);
        assert.deepEqual((await readData(daemon, bus)).sort(), range(40).sort());
      });
    }
  });
});

// Each daemon has only the timeout under test set short, and no test needs to beat it.
describe("timeouts", { concurrency: true }, () => {
  describe("--idle-timeout", { concurrency: true }, () => {
    const daemon = sharedDaemon({ args: ["--idle-timeout", "1"] });

    for (const [name, open] of [
      ["never speaks", connect],
      ["has gone quiet", idleConnection],
    ]) {
      it(`hangs up on a client that ${name}`, async (t) => {
        const start = Date.now();
        await (await open(t, daemon)).closed();
        assert.ok(Date.now() - start >= 900);
        await assertServes(daemon);
      });
    }

    it("spares a client in mid-request", async (t) => {
      const request = await signedRequest(daemon, "ListEventBuses", {});
      const connection = await connect(t, daemon);
      await connection.begin(request);
      await (await connect(t, daemon)).closed();

      await connection.write(request.body);
      assert.deepEqual(await connection.output(), { EventBuses: [] });
    });
  });

  describe("--request-timeout", { concurrency: true }, () => {
    const daemon = sharedDaemon({ args: ["--request-timeout", "1"] });

    for (const [name, start] of [
      ["head", POST],
      ["body", `${POST}Content-Length: 10\r\n\r\nabc`],
    ]) {
      it(`refuses a request that stalls in its ${name}`, async (t) => {
        const connection = await connect(t, daemon);
        await connection.write(start);
        await refused(connection.output(), "RequestTimeout", /1 second/);
        await connection.closed();
        await assertServes(daemon);
      });
    }

    it("is not put off by a trickle of bytes, and spares an idle client", async (t) => {
      const idle = await idleConnection(t, daemon);
      const connection = await connect(t, daemon);
      await connection.write(`${POST}X-Slow: `);
      const trickle = setInterval(() => connection.write("a"), 100);
      await refused(connection.output(), "RequestTimeout").finally(() => clearInterval(trickle));

      await idle.write(READY_REQUEST);
      assert.equal((await idle.reply()).status, 200);
    });

    it("drops a client that does not read its replies", async (t) => {
      const bus = await createBus(daemon);
      await publish(daemon, bus, [jsonEntry("x".repeat(MIB - 2))]);
      const request = await signedRequest(
        daemon,
        "ReadEvents",
        { EventBusArn: bus },
        { service: "Trestle" },
      );
      const connection = await connect(t, daemon);
      connection.socket.pause();

      await waitUntil("a write fails", () => connection.write(bytesOf(request)));
      await assertServes(daemon);
    });
  });
});
