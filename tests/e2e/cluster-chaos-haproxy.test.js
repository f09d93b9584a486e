// What deploy/haproxy.cfg promises, with servers that record what reaches them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { describe, test } from "node:test";
import { range } from "./support/bus.js";
import { startHaproxy } from "./support/haproxy.js";
import { defer } from "./support/scope.js";
import { send } from "./support/signed.js";
import { waitUntil } from "./support/wait.js";

/** `posts` has the headers of each POST. `answer` is a status, or "drop". */
async function startServer(t) {
  const state = { readiness: 200, answer: 200, posts: [] };
  const server = createServer(async (request, reply) => {
    await once(request.resume(), "end");
    if (request.url === "/ready") return reply.writeHead(state.readiness).end();
    state.posts.push(request.headers);
    if (state.answer === "drop") request.socket.destroy();
    else reply.writeHead(state.answer).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  defer(t, close);
  return Object.assign(state, { url: `http://127.0.0.1:${server.address().port}`, close });
}

async function begin(t) {
  const servers = await Promise.all(range(3).map(() => startServer(t)));
  const proxy = await startHaproxy(t, servers);
  const post = async (headers) =>
    (await send(proxy, { method: "POST", path: "/", headers, body: "an event" })).status;
  return { servers, proxy, post, posts: () => servers.flatMap((server) => server.posts) };
}

describe("the example for HAProxy", () => {
  test("keeps the signed Host, and gives the client's true address", async (t) => {
    const { post, posts } = await begin(t);
    await post({ host: "events.example", "x-forwarded-for": "forged" });
    const [headers] = posts();
    assert.deepEqual([headers.host, headers["x-forwarded-for"]], ["events.example", "127.0.0.1"]);
  });

  test("never sends a request twice", async (t) => {
    const { servers, post, posts } = await begin(t);
    for (const [i, answer] of [200, "drop", 503, 500].entries()) {
      for (const server of servers) server.answer = answer;
      assert.equal(await post(), answer === "drop" ? 502 : answer);
      assert.equal(posts().length, i + 1);
    }
  });

  test("passes over a node that is gone, even before a check fails", async (t) => {
    const { servers, post } = await begin(t);
    servers[0].close();
    for (let n = 0; n < 6; n++) assert.equal(await post(), 200);
  });

  test("uses a node only while it is ready", async (t) => {
    const { servers, proxy, post } = await begin(t);
    servers[0].readiness = 503;
    await waitUntil("HAProxy has noticed", () => proxy.log.includes("node1 is DOWN"));
    for (let n = 0; n < 6; n++) await post();
    assert.deepEqual(servers[0].posts, []);

    servers[0].readiness = 200;
    await waitUntil("it is used again", () => post().then(() => servers[0].posts.length > 0));
  });
});
