// Several real daemons as one cluster.
import assert from "node:assert/strict";
import { before } from "node:test";
import { reserveAddress } from "./address.js";
import { readBusText } from "./bus.js";
import { sdkClient } from "./client.js";
import { Network } from "./cluster-network.js";
import { Daemon } from "./daemon.js";
import { defer, suiteScope } from "./scope.js";
import { callTrestle, send } from "./signed.js";
import { waitUntil } from "./wait.js";

/**
 * A daemon whose addresses outlast its runs, so `url` and `client` work from spawn() on. It has its
 * `id` once it has been ready. `listen`, `peerListen` and `peerAddress` (the one that it
 * advertises) may be changed between runs.
 *
 * The options are Daemon's. An override's `args` come after the node's own, and `join` is a token.
 */
export class Node extends Daemon {
  id;
  paused = false;
  #args;

  constructor(scope, addresses, options = {}) {
    super(scope, options);
    Object.assign(this, addresses);
    this.#args = options.args ?? [];
  }

  spawn({ join, args = [], ...overrides } = {}) {
    const own = ["--peer-listen", this.peerListen];
    if (this.peerAddress !== this.peerListen) own.push("--peer-advertise", this.peerAddress);
    // A test that asks /ready would be taken for a load balancer.
    if (![...this.#args, ...args].includes("--drain-delay")) own.push("--drain-delay", "0");
    if (join !== undefined) own.push("--join", join);
    super.spawn({ listen: this.listen, ...overrides, args: [...own, ...this.#args, ...args] });
    this.paused = false;
    this.url = `http://${this.listen}`;
    this.client = sdkClient(this.url);
  }

  async ready() {
    await super.ready();
    this.id = (await this.view()).NodeId;
    return this;
  }

  /** Waits until it answers HTTP, which it does before it is ready. */
  listening() {
    return this.logged(/listening at http:/);
  }

  pause() {
    this.paused = true;
    this.signal("SIGSTOP");
  }

  resume() {
    this.paused = false;
    this.signal("SIGCONT");
  }

  /** The cluster as this node sees it: the output of DescribeCluster. */
  view() {
    return callTrestle(this, "DescribeCluster", {});
  }

  /** The HTTP status of /ready. */
  async readiness() {
    return (await send(this, { path: "/ready" })).status;
  }

  waitForReadiness(status) {
    const agrees = async () => (await this.readiness().catch(() => null)) === status;
    return waitUntil(`node ${this.id} answers /ready with ${status}`, agrees);
  }
}

/**
 * The options are Node's, for every node, and `proxied`, which puts a Network between them as
 * `network`. When the scope ends, the network is healed and the nodes are resumed and stopped.
 */
export class Cluster {
  nodes = []; // All that it has made, in order, whether they run or not.
  network = null;
  #scope;
  #options;

  constructor(scope, { proxied = false, ...options } = {}) {
    this.#scope = scope;
    this.#options = options;
    if (proxied) this.network = new Network(scope, (id) => this.#dialler(id));
  }

  /** The nodes that run and are not paused. */
  get live() {
    return this.nodes.filter((node) => node.running && !node.paused);
  }

  /** The live nodes but these. */
  others(...excluded) {
    return this.live.filter((node) => !excluded.includes(node));
  }

  /** Founds it, and lets nodes join until it has `size`. Their ids are 1 to `size`. */
  async start(size = 3) {
    await (await this.newNode()).start();
    while (this.nodes.length < size) await this.join();
    return this;
  }

  /** A node that has not been started. Its options replace the cluster's. */
  async newNode(options) {
    const [listen, peerListen] = [await reserveAddress(), await reserveAddress()];
    const peerAddress = this.network ? await reserveAddress() : peerListen;
    const addresses = { listen, peerListen, peerAddress };
    const node = new Node(this.#scope, addresses, { ...this.#options, ...options });
    this.nodes.push(node);
    await this.network?.front(node);
    defer(this.#scope, () => this.#windDown());
    return node;
  }

  async token(input = {}) {
    const node = this.live.find((candidate) => candidate.announced);
    return (await callTrestle(node, "CreateJoinToken", input)).Token;
  }

  /** Starts a new node with a new token, and returns it once it is ready. */
  async join(options) {
    const join = await this.token();
    return (await this.newNode(options)).start({ join });
  }

  /** Starts these stopped nodes together, since none is ready without a majority. */
  async startAll(nodes = this.nodes.filter((node) => !node.running)) {
    await Promise.all(nodes.map((node) => node.start()));
  }

  /** Waits until all of `among` name the same one of them as the leader, and returns it. */
  leader(among = this.live) {
    return waitUntil("the nodes agree on a leader", async () => {
      const views = await Promise.all(among.map((node) => node.view().catch(() => ({}))));
      const [{ LeaderId, Term }] = views;
      const agreed = LeaderId && views.every((v) => v.LeaderId === LeaderId && v.Term === Term);
      return agreed && among[views.findIndex(({ NodeId }) => NodeId === LeaderId)];
    });
  }

  /** `[leader, ...followers]` of the live nodes. */
  async roles() {
    const leader = await this.leader();
    return [leader, ...this.others(leader)];
  }

  /** Reads the bus from each of `among`, expects the same from all, and returns it as readBus(). */
  async readEverywhere(bus, among = this.live) {
    const copies = await Promise.all(among.map((node) => readBusText(node, bus)));
    for (const [i, copy] of copies.entries()) {
      assert.deepEqual(copy, copies[0], `Nodes ${among[0].id} and ${among[i].id} differ`);
    }
    return copies[0].map((text) => JSON.parse(text));
  }

  /** An id that no node is known by belongs to the one that is joining. */
  #dialler(id) {
    const isJoining = (node) => node.id === undefined || !node.announced;
    return this.nodes.find((node) => node.id === id) ?? this.live.findLast(isJoining);
  }

  #windDown() {
    if (this.network) this.network.intercept = null;
    this.network?.heal();
    for (const node of this.nodes) if (node.running && node.paused) node.resume();
  }
}

/** A cluster of `size` nodes that serve, for one test. The other options are Cluster's. */
export function startCluster(scope, { size, ...options } = {}) {
  return new Cluster(scope, options).start(size);
}

/** A cluster for all tests of the enclosing describe(). It serves once they run. */
export function sharedCluster({ size, ...options } = {}) {
  const cluster = new Cluster(suiteScope(), options);
  before(() => cluster.start(size));
  return cluster;
}

/** Options under which a busy machine causes no election, for tests that say who must lead. */
export const STEADY = { args: ["--election-timeout", "2000"] };

/** The ids of the nodes in an output of DescribeCluster. */
export const idsIn = ({ Nodes }) => Nodes.map(({ NodeId }) => NodeId);
