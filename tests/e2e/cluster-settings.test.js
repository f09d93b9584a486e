// The settings for peers and for load balancers.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { reserveAddress } from "./support/address.js";
import { createBus, jsonEntry } from "./support/bus.js";
import { trestle } from "./support/cli.js";
import { Cluster } from "./support/cluster.js";
import { Daemon, startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { call, callTrestle, outputOf, send, signedRequest } from "./support/signed.js";
import { waitUntil } from "./support/wait.js";

const PEER = ["--peer-listen", "127.0.0.1:0"];

/**
 * Publishes with each X-Forwarded-For header, and returns those of the documentation's addresses
 * that the daemon stored. No operation shows them, but the journal holds them as text.
 */
async function storedAddresses(daemon, headers) {
  const input = { EventBusArn: await createBus(daemon), Entries: [jsonEntry("event")] };
  for (const forwarded of headers) {
    const request = await signedRequest(daemon, "PutRawEvents", input);
    request.headers["x-forwarded-for"] = forwarded;
    assert.equal(outputOf(await send(daemon, request)).FailedEntryCount, 0);
  }
  const journal = readFileSync(join(daemon.data, "journal/0"), "latin1");
  return [...new Set(journal.match(/(192\.0\.2|198\.51\.100)\.\d|2001:db8::\d|nonsense/g))];
}

describe("the cluster's settings", { concurrency: true }, () => {
  it("refuse bad values with the cause, before anything is stored", async (t) => {
    const each = (flag, values, more = []) => values.map((v) => [flag, [...more, flag, v]]);
    for (const [cause, args] of [
      ...["", "4591", "127.0.0.1:65536"].map((v) => [`PORT, not '${v}'`, ["--peer-listen", v]]),
      ...each("--peer-advertise", ["", "127.0.0.1", "127.0.0.1:0", "0.0.0.0:4591", "a b:1"], PEER),
      ...each("--public-url", ["", "example.test", "ftp://example.test", "http://", "http://a\nb"]),
      ...each("--public-url", ["http://user:word@example.test", "http://example.test/?a=b"]),
      ...each("--trusted-proxies", ["", "proxy", "192.0.2.0/33", "192.0.2.1,,", "::1/129"]),
      ...each("--election-timeout", ["0", "-1", "1s", "99999999999"]),
      ...each("--catch-up-buffer", ["0", "1.5", "lots"]),
      ["--peer-advertise", ["--peer-listen", "0.0.0.0:0"]],
      ["--peer-listen", ["--peer-advertise", "127.0.0.1:4591"]],
      ["--peer-listen", ["--join", "token"]],
      ["token", [...PEER, "--join", ""]],
    ]) {
      const daemon = new Daemon(t, { args });
      const refusal = await daemon.tryStart();
      assert.ok([1, 2].includes(refusal?.code), `${args} was not refused`);
      assert.ok(daemon.stderr.includes(cause), `${args}: ${daemon.stderr}`);
      assert.ok(!existsSync(join(daemon.data, "state.mdb")), `${args} made a store`);
    }
  });

  it("show the peer port that was picked, and refuse one that is taken", async (t) => {
    const daemon = await startDaemon(t, { args: PEER });
    const [{ PeerAddress }] = (await callTrestle(daemon, "DescribeCluster", {})).Nodes;
    assert.match(PeerAddress, /^127\.0\.0\.1:[1-9]\d*$/);
    const rival = new Daemon(t, { args: ["--peer-listen", PeerAddress] });
    assert.match(await rival.startRefused(), /in use/i);

    const cluster = new Cluster(t);
    const { stdout: join } = await trestle(daemon, "cluster token");
    assert.equal((await (await cluster.newNode()).start({ join })).id, 2);
  });

  it("show the public URL, and accept signatures for it whatever the Host header", async (t) => {
    const [listen, publicUrl] = [await reserveAddress(), "https://events.example.test"];
    const env = {
      TRESTLE_ROOT_ACCESS_KEY_ID: undefined,
      TRESTLE_ROOT_SECRET_ACCESS_KEY: undefined,
    };
    const generating = new Daemon(t, { env, args: ["--public-url", publicUrl] });
    generating.spawn();
    await waitUntil("the hint is shown", () => /AWS_ENDPOINT_URL=\S+ /.test(generating.stdout));
    assert.ok(generating.stdout.includes(`AWS_ENDPOINT_URL=${publicUrl} `), generating.stdout);

    const daemon = new Daemon(t, { listen, args: ["--public-url", publicUrl] });
    daemon.spawn();
    await waitUntil("it is ready", () => /is ready at/.test(daemon.stdout));
    daemon.url = `http://${listen}`;
    assert.equal((await callTrestle(daemon, "DescribeCluster", {})).Nodes[0].Url, publicUrl);

    const rewritten = async (url) => {
      const request = await signedRequest({ url }, "ListEventBuses", {});
      return outputOf(
        await send(daemon, { ...request, headers: { ...request.headers, host: listen } }),
      );
    };
    assert.deepEqual(await rewritten(publicUrl), await call(daemon, "ListEventBuses", {}));
    await refused(rewritten("https://other.example.test"), "InvalidSignature");
  });

  it("take the publisher's address from trusted proxies, as far as they vouch", async (t) => {
    const daemon = await startDaemon(t, {
      args: ["--trusted-proxies", "127.0.0.0/8,198.51.100.7"],
    });
    const headers = [
      "192.0.2.1",
      "192.0.2.9, 192.0.2.2",
      "192.0.2.9, 192.0.2.3, 198.51.100.7",
      ["192.0.2.9", "192.0.2.4"],
      "2001:db8::5",
      "192.0.2.9, nonsense",
    ];
    const expected = ["192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4", "2001:db8::5"];
    assert.deepEqual(await storedAddresses(daemon, headers), expected);
  });

  it("take it from nobody else", async (t) => {
    for (const args of [[], ["--trusted-proxies", "198.51.100.0/24"]]) {
      assert.deepEqual(await storedAddresses(await startDaemon(t, { args }), ["192.0.2.1"]), []);
    }
  });
});
