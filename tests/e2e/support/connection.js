// A plain TCP connection to the daemon, for what no HTTP client would send.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createConnection } from "node:net";
import { defer } from "./scope.js";
import { call, outputOf } from "./signed.js";
import { waitUntil } from "./wait.js";

export const READY_REQUEST = "GET /ready HTTP/1.1\r\nHost: trestle\r\n\r\n";

/** The head of what signedRequest() returns. `framing` is the headers that frame the body. */
export function headOf(request, framing = { "content-length": request.body.length }) {
  const lines = Object.entries({ ...request.headers, ...framing }).map(
    ([k, v]) => `${k}: ${v}\r\n`,
  );
  return Buffer.from(`${request.method} ${request.path} HTTP/1.1\r\n${lines.join("")}\r\n`);
}

export const bytesOf = (request) => Buffer.concat([headOf(request), request.body]);

export class Connection {
  #input = Buffer.alloc(0);
  #ended = false;

  constructor(socket) {
    this.socket = socket;
    socket.on("data", (chunk) => (this.#input = Buffer.concat([this.#input, chunk])));
    socket.on("end", () => (this.#ended = true));
    socket.on("error", () => (this.#ended = true));
  }

  /** Resolves when the kernel has the bytes, or the connection has failed. */
  write(bytes) {
    return new Promise((resolve) => this.socket.write(bytes, resolve));
  }

  /** The next reply: `{status, headers, body}`. */
  reply() {
    return waitUntil("a reply has come", () => {
      const reply = this.#takeReply();
      const start = this.#input.subarray(0, 500);
      assert.ok(reply || !this.#ended, `The connection ended before a reply: ${start}`);
      return reply;
    });
  }

  /** The next reply's output. An error reply is thrown. */
  async output() {
    return outputOf(await this.reply());
  }

  /** Sends only the head, and returns once the daemon has read it and waits for the body. */
  async begin(request) {
    const framing = { "content-length": request.body.length, expect: "100-continue" };
    await this.write(headOf(request, framing));
    assert.equal((await this.reply()).status, 100);
  }

  /** Waits until the daemon hangs up, and expects it to have said nothing more. */
  async closed() {
    await waitUntil("the daemon hangs up", () => this.#ended);
    assert.equal(this.#input.toString(), "");
  }

  #takeReply() {
    const headEnd = this.#input.indexOf("\r\n\r\n");
    if (headEnd < 0) return null;
    const [statusLine, ...lines] = this.#input.toString("latin1", 0, headEnd).split("\r\n");
    const headers = Object.fromEntries(
      lines.map((line) => line.split(/: (.*)/)).map(([name, value]) => [name.toLowerCase(), value]),
    );
    const end = headEnd + 4 + Number(headers["content-length"] ?? 0);
    if (this.#input.length < end) return null;
    const body = this.#input.subarray(headEnd + 4, end);
    this.#input = this.#input.subarray(end);
    return { status: Number(statusLine.split(" ")[1]), headers, body };
  }
}

export async function connect(scope, daemon) {
  const host = daemon.peerListen ? new URL(daemon.url).hostname : "127.0.0.1";
  const socket = createConnection({ host, port: daemon.port, noDelay: true });
  defer(scope, () => socket.destroy());
  await once(socket, "connect");
  return new Connection(socket);
}

/** A connection that has been served once, so the daemon certainly holds it. */
export async function idleConnection(scope, daemon) {
  const connection = await connect(scope, daemon);
  await connection.write(READY_REQUEST);
  assert.equal((await connection.reply()).status, 200);
  return connection;
}

/** Expects a new client to be served. */
export async function assertServes(daemon) {
  assert.deepEqual(await call(daemon, "ListEventBuses", { NamePrefix: "none" }), {
    EventBuses: [],
  });
}
