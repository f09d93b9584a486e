// HTTPS on the API port.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createConnection } from "node:net";
import { Duplex } from "node:stream";
import { before, describe, it } from "node:test";
import { createKey } from "./support/accounts.js";
import { createBus, jsonEntry, publish, range, readData, uniqueName } from "./support/bus.js";
import { Authority, tlsArgs } from "./support/certificates.js";
import { fails, json, saved, trestle } from "./support/cli.js";
import { ACCOUNT, sdkClient } from "./support/client.js";
import { READY_REQUEST, assertServes, bytesOf, connect, headOf } from "./support/connection.js";
import { Daemon, sharedDaemon, startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { sqsClient } from "./support/queue.js";
import { jsonRequest } from "./support/queue-wire.js";
import { defer, suiteScope } from "./support/scope.js";
import { call, callTrestle, send, signedRequest } from "./support/signed.js";
import { connectSecurely, trusting } from "./support/tls.js";
import { waitUntil } from "./support/wait.js";

const MIB = 1024 * 1024;
const PEER = ["--peer-listen", "127.0.0.1:0"];

const listing = (server) => signedRequest(server, "ListEventBuses", { NamePrefix: "none" });

/** A socket to put TLS on, which passes each write through `alter` and never sends a FIN. */
function tampering(scope, { port }, alter = (bytes) => [bytes]) {
  const wire = createConnection({ host: "127.0.0.1", port, noDelay: true });
  defer(scope, () => wire.destroy());
  const socket = new Duplex({
    read() {},
    async write(bytes, _, done) {
      for (const piece of alter(bytes)) await new Promise((resolve) => wire.write(piece, resolve));
      done();
    },
  });
  wire.on("data", (bytes) => socket.push(bytes)).on("error", () => {});
  wire.on("close", () => socket.push(null));
  return Object.assign(socket, { wire });
}

describe("TLS", { concurrency: true }, () => {
  const scope = suiteScope();
  const root = new Authority(scope);
  const args = tlsArgs(new Authority(scope, root).issue());

  describe("on the API port", () => {
    const daemon = sharedDaemon({ args: [...args, ...PEER] });
    let server;
    before(() => (server = trusting(scope, daemon, root.cert)));

    it("carries small and large events for a client that trusts only the root", async () => {
      const bus = await createBus(server);
      const values = [1, "x".repeat(16_000), "y".repeat(MIB - 2), "z".repeat(MIB - 2)];
      for (const value of values) await publish(server, bus, [jsonEntry(value)]);
      assert.deepEqual(await readData(server, bus), values);
      const large = { EventBusArn: bus, Entries: [jsonEntry("x".repeat(3 * MIB))] };
      await assert.rejects(server.client.putRawEvents(large), /larger than|too large|exceed/i);
    });

    it("shows https in every URL", async () => {
      assert.equal(daemon.url, `https://127.0.0.1:${daemon.port}`);
      const { QueueUrl } = await server.sqs.createQueue({ QueueName: "shown" });
      assert.equal(QueueUrl, `${daemon.url}/000000000000/shown`);
      const { Nodes } = await callTrestle(server, "DescribeCluster", {});
      assert.equal(Nodes[0].Url, daemon.url);
    });

    it("takes versions 1.2 and 1.3, and nothing older or weaker", async (t) => {
      for (const maxVersion of ["TLSv1.2", "TLSv1.3"]) {
        const connection = await connectSecurely(t, server, { maxVersion });
        assert.equal(connection.socket.getProtocol(), maxVersion);
        await connection.write(READY_REQUEST);
        assert.equal((await connection.reply()).status, 200);
      }
      const old = { minVersion: "TLSv1", maxVersion: "TLSv1.1", ciphers: "ALL:@SECLEVEL=0" };
      await assert.rejects(connectSecurely(t, server, old), /alert protocol version/);
      const weak = { maxVersion: "TLSv1.2", ciphers: "ECDHE-ECDSA-AES128-SHA" };
      await assert.rejects(connectSecurely(t, server, weak), /alert handshake failure/);
    });

    it("tells a client of plain HTTP what is wrong, in its protocol", async (t) => {
      const url = daemon.url.replace("https", "http");
      const advice = /does not take plain HTTP; use an https:\/\/ URL/;
      await refused(sdkClient(url).listEventBuses({}), "InvalidInput", advice);
      await assert.rejects(sqsClient(url).listQueues({}), advice);
      await fails({ url }, "bus list", advice);
      const connection = await connect(t, daemon);
      await connection.write(READY_REQUEST);
      const { status, body } = await connection.reply();
      assert.equal(status, 400);
      assert.equal(body.toString(), "This port does not take plain HTTP; use an https:// URL\n");
      await connection.closed();
    });

    it("answers pipelined requests, more than it buffers, in order", async (t) => {
      const bus = await createBus(server);
      const put = (n) => ({ EventBusArn: bus, Entries: [jsonEntry([n, "x".repeat(9000)])] });
      const sign = (n) => signedRequest(server, "PutRawEvents", put(n));
      const requests = await Promise.all(range(30).map(sign));
      const connection = await connectSecurely(t, server);
      connection.socket.end(Buffer.concat(requests.map(bytesOf)));
      for (const n of range(30)) assert.equal((await connection.output()).FailedEntryCount, 0, n);
      await connection.closed();
      const numbers = (await readData(server, bus)).map(([n]) => n);
      assert.deepEqual(numbers, range(30));
    });

    it("takes records in pieces, and a body after 100 Continue", async (t) => {
      const inPieces = (bytes) =>
        range(Math.ceil(bytes.length / 3)).map((n) => bytes.subarray(3 * n, 3 * n + 3));
      const socket = tampering(t, server, inPieces);
      const connection = await connectSecurely(t, server, { socket });
      const request = await listing(server);
      await connection.begin(request);
      await connection.write(request.body);
      assert.deepEqual(await connection.output(), { EventBuses: [] });
    });

    it("hangs up on a damaged record, and on what is neither TLS nor HTTP", async (t) => {
      let isDamaging = false;
      const damage = (bytes) => [isDamaging ? Buffer.from(bytes).fill(0, bytes.length - 8) : bytes];
      const connection = await connectSecurely(t, server, { socket: tampering(t, server, damage) });
      await connection.write(READY_REQUEST);
      await connection.reply();
      isDamaging = true;
      await connection.write(READY_REQUEST);
      await connection.closed();

      const noise = await connect(t, daemon);
      await noise.write(Buffer.alloc(100, 1));
      await waitUntil("the daemon hangs up", () => noise.socket.destroyed);
      await assertServes(server);
    });

    it("ends with close_notify", async (t) => {
      const socket = tampering(t, server);
      const connection = await connectSecurely(t, server, { socket, maxVersion: "TLSv1.2" });
      const received = [];
      socket.wire.on("data", (bytes) => received.push(bytes));
      await connection.write("GET /ready HTTP/1.0\r\n\r\n");
      assert.equal((await connection.reply()).status, 200);
      await connection.closed();
      // Version 1.2 shows a record's type: an alert is 21, and takes 31 bytes with AES-GCM.
      assert.equal(Buffer.concat(received).at(-31), 21);
    });

    const departures = {
      "closes its socket": ({ wire }) => wire.end(),
      "only says close_notify": (_, connection) => connection.socket.end(),
    };
    for (const [manner, leave] of Object.entries(departures)) {
      it(`leases nothing to a long poll whose client ${manner}`, async (t) => {
        const { QueueUrl } = await server.sqs.createQueue({ QueueName: uniqueName("queue") });
        const socket = tampering(t, server);
        const connection = await connectSecurely(t, server, { socket });
        const poll = { QueueUrl, WaitTimeSeconds: 20 };
        await connection.write(bytesOf(await jsonRequest(server, "ReceiveMessage", poll)));
        // Requests on new connections pass through every loop, after what was sent before them.
        const settle = () => Promise.all(range(8).map(() => assertServes(server)));
        await settle();
        leave(socket, connection);
        await settle();
        await server.sqs.sendMessage({ QueueUrl, MessageBody: "x" });
        const { Messages } = await server.sqs.receiveMessage(poll);
        assert.equal(Messages?.[0].Body, "x");
      });
    }

    it("serves the trestle command, given the authority", async (t) => {
      const env = { AWS_CA_BUNDLE: root.certPath };
      await trestle(daemon, "bus create secure", { env });
      const config = { AWS_CONFIG_FILE: saved(t, `[default]\nca_bundle = ${root.certPath}\n`) };
      assert.equal((await json(daemon, "bus describe secure", { env: config })).Name, "secure");

      await fails(daemon, "bus list", /certificate of https:.* is not trusted.*\n.*AWS_CA_BUNDLE/);
      const other = { ...config, AWS_CA_BUNDLE: new Authority(t).certPath };
      await fails(daemon, "bus list", /not trusted.*\n.*checked against/, { env: other });
      const notOne = { AWS_CA_BUNDLE: root.keyPath };
      await fails(daemon, "bus list", /AWS_CA_BUNDLE.* holds no certificate/, { env: notOne });
    });
  });

  describe("with a short request timeout", { concurrency: true }, () => {
    const daemon = sharedDaemon({ args: [...args, "--request-timeout", "2"] });
    let server;
    before(() => (server = trusting(scope, daemon, root.cert)));

    it("drops a handshake that never starts or that trickles, but no idle client", async (t) => {
      const idle = await connectSecurely(t, server);
      const [silent, slow] = [await connect(t, daemon), await connect(t, daemon)];
      await slow.write(Buffer.from([22, 3, 1, 60, 0]));
      const trickle = setInterval(() => slow.write(Buffer.from([1])), 100);
      defer(t, () => clearInterval(trickle));
      await Promise.all([silent.closed(), slow.closed()]);
      await idle.write(READY_REQUEST);
      assert.equal((await idle.reply()).status, 200);
    });

    it("refuses a request that stalls", async (t) => {
      const connection = await connectSecurely(t, server);
      await connection.write(headOf(await listing(server)));
      await refused(connection.output(), "RequestTimeout");
      await connection.closed();
    });

    it("drops a client that does not read its replies", async (t) => {
      const input = { EventBusArn: await createBus(server) };
      await publish(server, input.EventBusArn, [jsonEntry("x".repeat(MIB - 2))]);
      const request = await signedRequest(server, "ReadEvents", input, { service: "Trestle" });
      const connection = await connectSecurely(t, server);
      connection.socket.pause();
      await waitUntil("a write fails", () => connection.write(bytesOf(request)));
      await assertServes(server);
    });
  });

  it("is what a policy means by a secure transport, also at a trusted proxy", async (t) => {
    const Condition = { Bool: { "aws:SecureTransport": "true" } };
    const Statement = [{ Effect: "Allow", Action: "*", Resource: "*", Condition }];
    async function list(server, proto) {
      const Policy = { Version: "2012-10-17", Statement };
      const { credentials } = await createKey({ daemon: server, account: ACCOUNT }, { Policy });
      const options = { credentials, headers: proto && { "x-forwarded-proto": proto } };
      return call(server, "ListEventBuses", {}, options);
    }
    const [secure, behindProxy, direct] = await Promise.all(
      [args, ["--trusted-proxies", "127.0.0.1"], []].map((args) => startDaemon(t, { args })),
    );
    await list(trusting(t, secure, root.cert));
    await list(behindProxy, "https");
    await refused(list(behindProxy), "AccessDenied");
    await refused(list(behindProxy, "https, http"), "AccessDenied");
    await refused(list(direct, "https"), "AccessDenied");
  });

  it("is served by a node that is still joining, and lets a request end on SIGTERM", async (t) => {
    const founder = await startDaemon(t, { args: PEER });
    const { Token } = await callTrestle(founder, "CreateJoinToken", {});
    await fails({ url: founder.url.replace("http", "https") }, "bus list", /serving plain http/);
    founder.signal("SIGSTOP");
    const joiner = new Daemon(t, { args: [...args, ...PEER, "--join", Token] });
    defer(t, () => founder.signal("SIGCONT"));
    joiner.spawn();
    const [, url, port] = await joiner.logged(/listening at (https:\S+:(\d+))/);
    const server = trusting(t, { url, port: Number(port) }, root.cert);
    assert.equal((await send(server, { path: "/ready" })).status, 503);
    founder.signal("SIGCONT");
    await joiner.ready();

    const [idle, busy] = [await connectSecurely(t, server), await connectSecurely(t, server)];
    const request = await listing(server);
    await busy.begin(request);
    const ended = once(idle.socket, "end");
    joiner.signal("SIGTERM");
    await ended;
    await busy.write(request.body);
    assert.equal((await busy.reply()).headers.connection, "close");
    assert.equal((await joiner.exited()).code, 0);
  });
});
