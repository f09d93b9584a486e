// The results as Markdown.
import * as format from "./format.mjs";

const COLUMNS = {
  events_per_second: "Events/s",
  batch_p50_us: "p50, µs",
  batch_p99_us: "p99, µs",
  batch_p999_us: "p99.9, µs",
  server_cpu_us_per_event: "Server CPU, µs/event",
  commit_cpu_ns_per_event: "Commit loop, ns/event",
  rss_mib: "RSS, MiB",
  disk_bytes_per_event: "Disk, B/event",
};

function table(head, lines) {
  const line = (cells) => `| ${cells.join(" | ")} |`;
  return [line(head), `${"|---".repeat(head.length)}|`, ...lines.map(line)].join("\n");
}

function targetLines({ title, failure, skipped, verdicts }) {
  if (failure || skipped) return [[title, "-", "-", "-", "-", failure ? "**failed**" : skipped]];
  return verdicts.map(({ title, unit, figure, best, target, met }) => [
    title,
    `${format.number(figure)} ${unit}`,
    best ? `${format.number(best.figure)} (${best.peer})` : "-",
    best ? format.ratio(best.ratio) : "-",
    format.target(target, unit),
    met ? "met" : "**short**",
  ]);
}

function systemLine(each) {
  const notes = [!each.synced && "not synced", each.kept_rate === false && "cannot keep the rate"];
  const name = [each.system, ...notes.filter(Boolean)].join(", ");
  return [name, ...Object.keys(COLUMNS).map((key) => format.number(each[key]))];
}

/** The figures that only this workload has. */
function otherFigures(systems) {
  const isOther = ([key, value]) => typeof value === "number" && !(key in COLUMNS);
  const keys = new Set(systems.flatMap((each) => Object.entries(each).filter(isOther).map(([key]) => key)));
  return table(
    ["Figure", ...systems.map((each) => each.system)],
    [...keys].map((key) => [`\`${key}\``, ...systems.map((each) => format.number(each[key]))]),
  );
}

function details({ title, command, failure, report }) {
  const head = [`### ${title}`, `\`${command}\``];
  if (failure) return [...head, "```\n" + failure + "\n```"];
  const systems = [report, ...(report.peers ?? [])];
  const figures = table(["System", ...Object.values(COLUMNS)], systems.map(systemLine));
  return [...head, figures, otherFigures(systems)];
}

export function toMarkdown({ date, machine, versions, repeats, rows }) {
  const targets = rows.flatMap(targetLines);
  const runs = repeats > 1 ? `the median of ${repeats} runs` : "of one run";
  const parts = [
    "# Trestle against its peers",
    `${date.slice(0, 10)}, on ${format.machine(machine)}.`,
    `${format.versions(versions)}. Each figure is ${runs}.`,
    targets.length > 0 &&
      table(["Workload", "Trestle", "Best peer", "Times as good", "Target", "Result"], targets),
    "## All figures",
    "Latency is of a whole request: at the offered rate if there is one, or else at saturation.",
    ...rows.filter((row) => !row.skipped).flatMap(details),
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}
