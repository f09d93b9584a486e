// Is everything flowing, and if not, where to look.
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { bytes, compact, count, counted, duration, rate } from "./format.js";
import { fromMetrics, isBus, metrics, resourcesThat } from "./metrics.js";
import { byName, healthBadge, healthOf, lagOf, resourceLink, worstFirst } from "./resources.js";
import { badge, heading, link, muted, note, panel, table } from "./widgets.js";

const ROWS_MAX = 8;

/** @typedef {import("./metrics.js").Resource} Resource */

/** @param {Resource} resource */
const keyOf = ({ Arn }) => Arn;

/** @param {Resource} resource */
const named = ({ Arn, Name }) => resourceLink(Arn, Name);

/** @param {unknown[]} all */
const rest = (all) =>
  all.length > ROWS_MAX && note(link("map", {}, `${count(all.length - ROWS_MAX)} more on the map`));

function charts() {
  const { history } = metrics;
  return h(
    "div",
    "charts",
    chart(
      "Traffic",
      history,
      rate,
      { name: "published", of: "published", tone: "busy" },
      { name: "delivered", of: "delivered", tone: "good" },
    ),
    chart(
      "Trouble",
      history,
      rate,
      { name: "failed tries", of: "failed", tone: "bad" },
      { name: "unmatched", of: "unmatched", tone: "warn" },
      { name: "rejected", of: "rejected", tone: "plain" },
    ),
    chart("Lag", history, compact, { name: "events owed", of: "lag", tone: "busy" }),
  );
}

function attention() {
  const troubled = resourcesThat((resource) => healthOf(resource).rank > 0).sort(worstFirst);
  return panel(
    "Needs attention",
    table(
      troubled.slice(0, ROWS_MAX),
      keyOf,
      {
        Name: named,
        State: healthBadge,
        Reads: ({ SourceArn }) => SourceArn && resourceLink(SourceArn),
        "Last error": ({ LastErrorCode }) => h("span", "mono", LastErrorCode),
        "#Lag": (resource) => resource.SourceArn && lagOf(resource),
      },
      "Nothing is failing, paused or behind.",
    ),
    rest(troubled),
  );
}

function buses() {
  /** @param {Resource} bus */
  const size = (bus) => bus.EventsIn ?? 0;
  const all = resourcesThat(isBus).sort((a, b) => size(b) - size(a) || byName(a, b));
  return panel(
    "Buses",
    table(
      all.slice(0, ROWS_MAX),
      keyOf,
      {
        Name: (bus) => [named(bus), bus.Kind === "CLASSIC_BUS" && muted(" classic")],
        "#In": ({ history }) => rate(history.at(-1)?.published),
        "#Unmatched": ({ Arn, UnmatchedEvents }) =>
          UnmatchedEvents
            ? link("unmatched", { bus: Arn }, badge("warn", count(UnmatchedEvents)))
            : muted(0),
        "#Stored": ({ StoredBytes }) => bytes(StoredBytes),
      },
      "There is no bus yet. Make one with: trestle bus create NAME",
    ),
    rest(all),
  );
}

function queues() {
  /** @param {Resource} queue */
  const depth = (queue) => queue.VisibleMessages ?? 0;
  const all = resourcesThat(({ Kind }) => Kind === "QUEUE");
  all.sort((a, b) => depth(b) - depth(a) || byName(a, b));
  return panel(
    "Queues",
    table(
      all.slice(0, ROWS_MAX),
      keyOf,
      {
        Name: named,
        "#Waiting": (queue) => count(depth(queue)),
        "#In flight": ({ InFlightMessages }) => count(InFlightMessages),
        "#Oldest": ({ OldestAgeMillis: age }) => (age ? duration(age) : muted("–")),
      },
      "There is no queue.",
    ),
    all.length > ROWS_MAX && note(`The deepest of ${counted(all.length, "queue")}.`),
  );
}

/** @type {import("./route.js").View} */
export function overviewView(root, _, signal) {
  const render = () => [charts(), attention(), h("div", "halves", buses(), queues())];
  root.append(
    heading("Overview", "This account's traffic, and what is holding it up."),
    fromMetrics(signal, render).element,
  );
}
