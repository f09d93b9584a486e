// The faults that a cluster of three must ride out.
import { setTimeout as sleep } from "node:timers/promises";
import { Ledger, killAll, transferLeadership } from "./cluster-faults.js";
import { KiB } from "./usage.js";
import { waitUntil } from "./wait.js";

/** Options for startCluster(). A node that misses a megabyte needs a snapshot. */
export const EXPOSED = { proxied: true, args: ["--catch-up-buffer", "1"] };

/** Each does its harm, and leaves a majority that can work. mend() undoes it. */
export const FAULTS = {
  "kill the leader": ({ leader }) => leader.kill(),
  "kill a follower": ({ follower }) => follower.kill(),
  async "kill all, and start two"({ cluster, random }) {
    await killAll(cluster.nodes);
    const absent = random.pick(cluster.nodes);
    await cluster.startAll(cluster.nodes.filter((node) => node !== absent));
  },
  "stop the leader": ({ leader }) => leader.stop(),
  "stop a follower": ({ follower }) => follower.stop(),
  "pause the leader": ({ leader }) => leader.pause(),
  "pause a follower": ({ follower }) => follower.pause(),
  "isolate the leader": ({ network, leader, followers }) => network.cut(leader, followers),
  "isolate a follower": ({ network, leader, follower, other }) =>
    network.cut(follower, [leader, other]),
  "mute the leader": ({ network, leader, followers }) => network.cutOneWay(leader, followers),
  "deafen the leader": ({ network, leader, followers }) => network.cutOneWay(followers, leader),
  "deafen a follower": ({ network, leader, follower, other }) =>
    network.cutOneWay([leader, other], follower),
  "cut one link of the leader": ({ network, leader, follower }) => network.cut(leader, follower),
  "reset every link": ({ network, cluster }) => network.sever(cluster.nodes, cluster.nodes),
  "transfer leadership": ({ follower }) => transferLeadership(follower),

  // The old leader returns with entries that were never committed, and its vote is needed.
  async "isolate the leader, and kill the next"({ cluster, network, random, leader, followers }) {
    network.cut(leader, followers);
    const next = await cluster.leader(followers);
    await sleep(random.below(100));
    await next.kill();
    network.sever(leader, followers);
    network.heal();
  },

  // The other follower alone has all that was acknowledged, so it must win.
  async "kill the leader while a follower is behind"({ network, traffic, leader, follower }) {
    network.cut(leader, follower);
    await traffic.flows();
    await leader.kill();
    network.sever(leader, follower);
  },

  async "kill the leader while a follower fetches a snapshot"({ leader, follower, random }) {
    await follower.kill();
    const scrap = await Ledger.create(leader);
    for (let n = 0; n < 4; n++) await scrap.put(leader, 1, 800 * KiB);
    await leader.client.deleteEventBus({ EventBusArn: scrap.bus }); // It starts a checkpoint.
    follower.spawn();
    // If the checkpoint is slow, the journal still serves.
    const isBack = () => follower.stderr.includes("fetching a snapshot") || follower.announced;
    await waitUntil("the follower is back", isBack);
    await sleep(random.below(30));
    await leader.kill();
  },
};

/** Deals the faults like cards, so that each comes once before any comes again. */
export function* faultNames(random) {
  for (;;) {
    const deck = Object.keys(FAULTS);
    while (deck.length > 0) yield deck.splice(random.below(deck.length), 1)[0];
  }
}

/** Does the named harm, and expects publishing to go on despite it. */
export async function strike(name, { cluster, traffic, random }) {
  const [leader, ...followers] = await cluster.roles();
  const [follower, other] = random.pick([followers, [...followers].reverse()]);
  const { network } = cluster;
  await FAULTS[name]({ cluster, network, traffic, random, leader, followers, follower, other });
  await traffic.flows();
}

/** What a partition held back either arrives late or is lost. */
export async function mend({ cluster, random }) {
  const { network, nodes } = cluster;
  if (random.below(3) === 0) network.sever(nodes, nodes);
  network.heal();
  for (const node of nodes) if (node.paused) node.resume();
  await cluster.startAll();
}
