// The nodes, as the one that serves the page sees them.
import { trestle } from "./api.js";
import { h } from "./dom.js";
import { bytes, count, counted, words } from "./format.js";
import { badge, facts, heading, live, muted, panel, success, table } from "./widgets.js";

const REST_MS = 2000;

/** Undefined if it is well. @param {ClusterNode} node */
function ailmentOf(node) {
  if (node.FetchingSnapshot) return "fetching a snapshot";
  if (!node.Reachable) return "unreachable";
  if (node.DamagedBlocks) return counted(node.DamagedBlocks, "damaged block");
  if (!node.HasDiskRoom) return "out of disk";
  return node.Ready ? undefined : "not ready";
}

/** @param {ClusterNode[]} nodes @param {number | undefined} leader */
function verdict(nodes, leader) {
  if (!leader) return h("p", "problem", "There is no leader, so nothing can be published.");
  if (nodes.length === 1 && !ailmentOf(nodes[0]))
    return success("One healthy node, with no replica.");
  const voters = nodes.filter(({ Role }) => Role !== "JOINING");
  const spare = voters.filter(({ Reachable }) => Reachable).length - (voters.length >> 1) - 1;
  const sick = nodes.filter(ailmentOf).length;
  const margin = `It can lose ${counted(Math.max(0, spare), "more node")} and go on.`;
  if (sick === 0) return success(`All ${nodes.length} nodes are healthy. ${margin}`);
  return h("p", "callout", `${sick} of ${counted(nodes.length, "node")} unwell. ${margin}`);
}

async function describe() {
  /** @type {{ClusterId: string, NodeId: number, LeaderId?: number, Term: number, Nodes: ClusterNode[]}} */
  const { ClusterId, NodeId, LeaderId, Term, Nodes } = await trestle("DescribeCluster");
  const furthest = Math.max(...Nodes.map(({ AppliedIndex = 0 }) => AppliedIndex));
  return [
    verdict(Nodes, LeaderId),
    panel(
      "Nodes",
      table(
        Nodes,
        (node) => String(node.NodeId),
        {
          Node: (node) => [node.NodeId, node.NodeId === NodeId && muted(" this one")],
          Role: ({ Role }) => words(Role),
          Health: (node) => badge(ailmentOf(node) ? "bad" : "good", ailmentOf(node) ?? "healthy"),
          URL: ({ Url }) => Url,
          "Peer address": ({ PeerAddress }) => PeerAddress ?? muted("none"),
          "#Disk free": ({ DiskFreeBytes, DiskBytes }) =>
            !!DiskBytes && [bytes(DiskFreeBytes), muted(` of ${bytes(DiskBytes)}`)],
          "#Commands behind": ({ AppliedIndex: at }) => at !== undefined && count(furthest - at),
        },
        "It has no members yet.",
      ),
    ),
    panel("", facts({ "Cluster id": ClusterId, Term, "Commands applied": count(furthest) })),
  ];
}

/** @type {import("./route.js").View} */
export function clusterView(root, _, signal) {
  root.append(
    heading("Cluster", "The nodes, as the one that answers sees them."),
    live(signal, REST_MS, describe),
  );
}
