// What bench/compare runs, and the target of each figure.

const RATE = { key: "events_per_second", unit: "events/s" };
const P99 = { key: "batch_p99_us", unit: "µs" };

/** A figure that must be at least that many times as good as the best peer's. */
const times = (factor, figure = RATE) => ({ ...figure, times: factor });

const row = (name, title, command, ...goals) => ({ name, title, args: command.split(" "), goals });
const alone = (name, title) => ({ ...row(name, title, name), onRequest: true, alone: true });

/**
 * A row is `counted` if it runs for a number of events rather than a time, and `alone` if no broker
 * is its peer. `peers` limits those, and so does `usualPeers` unless the user names some.
 */
export const ROWS = [
  row("publish", "Publish, batches of 100, 256 B", "publish", times(4)),
  row("no-sync", "Publish, against peers that do not sync", "publish --no-sync", times(2)),
  row("1-kib", "Publish, 1 KiB", "publish --size 1024", times(2)),
  {
    ...row("samples", "Publish, sample events", "publish", times(2)),
    takesEvents: true,
    needsEvents: true,
  },
  row("content", "Publish, deduplicated by content", "publish --by-content", times(2)),
  row("duplicates", "Publish, 50% duplicates", "publish --duplicates 50", times(2)),
  row("one-group", "Publish, one group", "publish --groups 1", times(2)),
  {
    ...row("many-groups", "Publish, 5 million groups", "publish --groups 5000000", times(2)),
    counted: true,
    count: "10000000", // Drawn at random, these reach 86% of the groups.
    usualPeers: ["redis", "valkey"], // NATS would take many minutes to sync so many.
  },
  row("single", "One event per request, 64 connections", "single", times(1.3)),
  row(
    "latency",
    "One event per request, one connection",
    "latency",
    { key: "p50_over_floor_us", unit: "µs", label: "p50 above a sync and a round trip", atMost: 30 },
    { ...P99, label: "p99", above: 1 },
  ),
  row("pipeline", "Publish to acknowledged delivery", "pipeline", times(2)),
  { ...row("replay", "Replay of a backlog", "replay", times(2)), counted: true },
  row("queue", "Queue: send, receive, delete", "queue", times(2)),
  { ...row("cluster", "Three nodes, majority synced", "cluster", times(3)), natsVariant: "nats-plain" },
  {
    ...row(
      "restart",
      "After a fill with orders",
      "restart --orders",
      times(5, { key: "rss_mib", unit: "MiB", label: "memory" }),
      times(2, { key: "disk_bytes_per_event", unit: "B/event", label: "disk" }),
      times(10, { key: "restart_seconds", unit: "s", label: "time to serve after kill -9" }),
    ),
    counted: true,
    natsVariant: "nats-s2",
  },
  row("rate-batches", "Batches of 100, at 100,000 events/s", "publish --rate 100000"),
  row("rate-single", "One event per request, at 5,000 events/s", "single --rate 5000"),
  row("rate-pipeline", "Publish to delivery, at 50,000 events/s", "pipeline --rate 50000"),
  { ...row("failover", "Loss of the leader", "failover"), onRequest: true, peers: ["nats"] },
  { ...alone("transform", "JSONata"), args: ["transform", "--peers"], takesEvents: true },
  alone("stuck", "Beside a stuck group"),
  alone("fanout", "10,000 filtered subscribers"),
  alone("slow-target", "A slow webhook"),
  alone("access", "TLS, and another account"),
  alone("classic", "The classic API, and 10,000 rules"),
  { ...alone("backlog", "A queue's backlog"), counted: true },
  { ...alone("trace", "Traces"), counted: true },
];

/** Sets a row's goals against the report of trestle-bench. */
export function judge({ title, goals }, report) {
  return goals.map(({ key, unit, label, ...target }) => {
    const figure = report[key];
    const best = report.against_best_peer?.[key];
    const met =
      "atMost" in target
        ? figure <= target.atMost
        : best?.ratio >= target.times || best?.ratio > target.above;
    return { title: label ? `${title}: ${label}` : title, key, unit, figure, best, target, met };
  });
}
