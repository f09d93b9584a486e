// The network between the nodes of a cluster: a TCP proxy in front of each peer port.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { splitAddress } from "./address.js";
import { defer } from "./scope.js";
import { gate } from "./wait.js";

export const HELLO_BYTES = 48;
const HELLO_PURPOSE_AT = 12;
const HELLO_NODE_ID_AT = 32;

/**
 * A cut is silent, as when packets are dropped: bytes and the end of a stream wait, and arrive
 * after heal(). sever() is the loud kind.
 *
 * `intercept(chunk, flow)` may be set at any time, and may be async, which holds that flow back. It
 * returns the bytes to pass on instead, or nothing to pass the chunk on. A flow is one direction of
 * a connection. It has the nodes `from` and `to`, the hello's `purpose`, `isDialler`, the number
 * of `bytes` that it has passed on, and `closed`.
 */
export class Network {
  intercept = null;
  flows = new Set(); // Those of open connections.
  #scope;
  #nodeById;
  #cuts = [];
  #healed = gate();

  constructor(scope, nodeById) {
    this.#scope = scope;
    this.#nodeById = nodeById;
  }

  /** Listens at the node's `peerAddress`, and passes connections on to its `peerListen`. */
  async front(node) {
    const sockets = new Set();
    const server = createServer({ noDelay: true, allowHalfOpen: true }, (socket) => {
      sockets.add(socket);
      socket.on("error", () => {}).on("close", () => sockets.delete(socket));
      this.#relay(socket, node);
    });
    await once(server.listen(splitAddress(node.peerAddress)), "listening");
    defer(this.#scope, () => {
      server.close();
      for (const socket of sockets) socket.destroy();
    });
  }

  /** Stops what `from` sends to `to`. Each is a node or a list of nodes. */
  cutOneWay(from, to) {
    this.#cuts.push([[from].flat(), [to].flat()]);
  }

  cut(some, others) {
    this.cutOneWay(some, others);
    this.cutOneWay(others, some);
  }

  /** Undoes all cuts. */
  heal() {
    this.#cuts = [];
    this.#healed.open();
    this.#healed = gate();
  }

  /** Closes the present connections between them, and loses what was on its way. */
  sever(some, others) {
    for (const flow of this.flows) {
      if ([some].flat().includes(flow.from) && [others].flat().includes(flow.to)) flow.close();
    }
  }

  #isCut(flow) {
    return this.#cuts.some(([from, to]) => from.includes(flow.from) && to.includes(flow.to));
  }

  async #relay(near, node) {
    const hello = await peek(near, HELLO_BYTES);
    if (!hello) return near.destroy();
    const far = connect({ ...splitAddress(node.peerListen), noDelay: true, allowHalfOpen: true });
    far.on("error", () => {});
    const dialler = this.#nodeById(Number(hello.readBigUInt64LE(HELLO_NODE_ID_AT)));
    const common = { purpose: hello.readUInt32LE(HELLO_PURPOSE_AT), bytes: 0, closed: false };
    const close = () => {
      for (const socket of [near, far]) socket.destroy();
      for (const flow of [out, back]) this.flows.delete(Object.assign(flow, { closed: true }));
    };
    const out = { ...common, close, from: dialler, to: node, isDialler: true };
    const back = { ...common, close, from: node, to: dialler, isDialler: false };
    this.flows.add(out).add(back);
    await Promise.all([this.#pump(near, far, out), this.#pump(far, near, back)]);
    close();
  }

  async #pump(source, sink, flow) {
    const passable = async () => {
      while (this.#isCut(flow) && !flow.closed) await this.#healed;
    };
    for await (const chunk of chunksOf(source)) {
      const bytes = (await this.intercept?.(chunk, flow)) ?? chunk;
      await passable();
      await new Promise((resolve) => sink.write(bytes, resolve));
      flow.bytes += bytes.length;
    }
    await passable();
    if (source.readableEnded) sink.end();
    else flow.close();
  }
}

/** Ends quietly, whatever ends the stream. */
async function* chunksOf(socket) {
  try {
    yield* socket.iterator({ destroyOnReturn: false });
  } catch {
    return;
  }
}

/** The first `count` bytes, which stay in the stream, or null if it has fewer. */
function peek(socket, count) {
  return new Promise((resolve) => {
    const attempt = () => {
      const bytes = socket.read(count);
      if (!bytes) return;
      socket.off("readable", attempt);
      if (bytes.length === count) socket.unshift(bytes);
      resolve(bytes.length === count ? bytes : null);
    };
    socket.on("readable", attempt);
    for (const event of ["end", "close"]) socket.once(event, () => resolve(null));
  });
}
