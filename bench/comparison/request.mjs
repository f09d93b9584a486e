// What the command line of bench/compare asks for.
import { parseArgs } from "node:util";
import { ROWS } from "./rows.mjs";

export const PEERS = ["redis", "valkey", "nats"];

const listRows = (rows) => rows.map(({ name, title }) => `  ${name.padEnd(14)}${title}`).join("\n");

const USAGE = `usage: bench/compare [OPTION...] [ROW...]
Installs the peers, builds, runs the rows, and writes results.md, results.json and results.svg.

  --all            Run the rows that are on request too
  --events FILE    JSON Lines for transform, and for samples, which is otherwise left out
  --out DIR        Where the results go (build/comparison)
  --repeats N      Take the median of this many runs (1)
  --seconds S      The length of each timed load
  --count N        The events of many-groups, replay, restart, backlog and trace
  --peers NAME,... Only these of ${PEERS.join(", ")}
  --dir DIR        Where the servers keep their data (/var/tmp)
  --bench PATH     Use this trestle-bench, and the trestle with it, rather than build
  --peer-dir DIR   Use the peers there rather than install them

Rows:
${listRows(ROWS.filter((row) => !row.onRequest))}
On request:
${listRows(ROWS.filter((row) => row.onRequest))}`;

export function refuse(cause) {
  console.error(`bench/compare: ${cause}`);
  process.exit(2);
}

function parse() {
  const texts = ["events", "out", "repeats", "seconds", "count", "peers", "dir", "bench", "peer-dir"];
  const options = {
    ...Object.fromEntries(texts.map((name) => [name, { type: "string" }])),
    all: { type: "boolean" },
    help: { type: "boolean", short: "h" },
  };
  try {
    return parseArgs({ options, allowPositionals: true });
  } catch (error) {
    return refuse(`${error.message.split(". ")[0]}; see --help`);
  }
}

function chooseRows(names, { all, events, seconds, count }) {
  if (all && names.length > 0) refuse("give --all or rows, not both");
  for (const name of names) {
    if (!ROWS.some((row) => row.name === name)) refuse(`there is no row "${name}"; see --help`);
  }
  const rows = ROWS.filter((row) => (names.length > 0 ? names.includes(row.name) : all || !row.onRequest));
  if (names.includes("samples") && !events) refuse("the row samples needs --events FILE");
  for (const [option, value, applies] of [
    ["events", events, (row) => row.takesEvents],
    ["seconds", seconds, (row) => !row.counted],
    ["count", count, (row) => row.counted],
  ]) {
    if (value !== undefined && !rows.some(applies)) refuse(`--${option} applies to none of these rows`);
  }
  return rows;
}

/** The options, with `rows` and any `peers` as lists. It ends the process for bad usage or --help. */
export function readRequest() {
  const { values, positionals } = parse();
  if (values.help) {
    console.log(USAGE);
    process.exit(0);
  }
  const peers = values.peers?.split(",");
  if (peers && !peers.every((name) => PEERS.includes(name))) {
    refuse(`--peers takes some of ${PEERS.join(", ")}, not "${values.peers}"`);
  }
  return { dir: "/var/tmp", ...values, peers, rows: chooseRows(positionals, values) };
}
