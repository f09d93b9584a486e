// Failure lists, and redriving or discarding what is on them.
import { pagesOf, trestle } from "./api.js";
import { h } from "./dom.js";
import { readEvent } from "./event.js";
import { count, counted, nameOf, words } from "./format.js";
import { fromMetrics, metrics, onMetrics, refreshMetrics, resourcesThat } from "./metrics.js";
import { byName, holdsDeadLetters, resourceLink } from "./resources.js";
import { act, badge, button, confirmed, heading, link, moment, muted } from "./widgets.js";
import { outcome, panel, show, success, table } from "./widgets.js";

const PAGE_FAILURES = 50;

function lists() {
  const readers = resourcesThat(({ FailedEvents }) => FailedEvents).sort(byName);
  return [
    panel(
      "Failure lists",
      table(
        readers,
        ({ Arn }) => Arn,
        {
          Name: ({ Arn, Name }) => link("failures", { arn: Arn }, Name),
          Reads: ({ SourceArn }) => resourceLink(SourceArn),
          "Last error": ({ LastErrorCode }) => h("span", "mono", LastErrorCode),
          At: ({ LastErrorTime }) => moment(LastErrorTime),
          "#Failed": ({ FailedEvents }) => count(FailedEvents),
        },
        "No event has failed.",
      ),
    ),
    panel(
      "Dead-letter queues",
      table(
        resourcesThat(holdsDeadLetters).sort(byName),
        ({ Arn }) => Arn,
        {
          Name: ({ Arn }) => resourceLink(Arn),
          "#Waiting": ({ VisibleMessages }) => count(VisibleMessages),
        },
        "None holds a message.",
      ),
    ),
  ];
}

/** @param {HTMLElement} root @param {string} SubscriberArn @param {AbortSignal} signal */
function failureList(root, SubscriberArn, signal) {
  const [result, list] = [outcome(), h("div")];
  /** @type {(string | undefined)[]} Of the pages up to the one that is shown. */
  const tokens = [undefined];

  /** @param {"Redrive" | "Discard"} verb @param {string} [id] Without it, all. */
  function change(verb, id) {
    return act(result, async () => {
      const what = id ? "this event" : "every event on the list";
      const question = verb === "Discard" ? `Never deliver ${what}?` : `Send ${what} again?`;
      if ((verb === "Discard" || !id) && !(await confirmed(verb, question))) return undefined;
      const selection = id ? { EventIds: [id] } : { All: true };
      const pages = await pagesOf(trestle, `${verb}Failures`, { SubscriberArn, ...selection });
      const total = pages.reduce((sum, { Count }) => sum + Count, 0);
      if (!id) tokens.length = 1;
      load();
      refreshMetrics();
      return success(
        `${verb === "Discard" ? "Discarded" : "Redriving"} ${counted(total, "event")}.`,
      );
    });
  }

  /** @type {Record<string, (failure: Failure) => import("./dom.js").Content>} */
  const columns = {
    Event: ({ EventId, Event }) => [
      h("span", "mono", link("trace", { id: EventId }, EventId.slice(0, 8))),
      Event && [" ", readEvent(Event).type, h("p", "gist clip mono muted", readEvent(Event).gist)],
    ],
    State: ({ State }) => badge(State === "FAILED" ? "bad" : "warn", words(State)),
    Error: ({ ErrorCode, ErrorMessage }) => [
      h("span", "mono", ErrorCode),
      h("p", "muted", ErrorMessage),
    ],
    "#Tries": ({ Attempts }) => count(Attempts),
    At: ({ FailureTime }) => moment(FailureTime),
    "#": ({ EventId, State }) =>
      h(
        "div",
        "actions",
        State !== "REDRIVING" && button("Redrive", () => change("Redrive", EventId), "small"),
        State === "FAILED" && button("Discard", () => change("Discard", EventId), "small"),
      ),
  };

  async function page() {
    const request = { SubscriberArn, MaxResults: PAGE_FAILURES, NextToken: tokens.at(-1) };
    /** @type {{Failures?: Failure[], NextToken?: string}} */
    const { Failures = [], NextToken } = await trestle("ListFailures", request);
    return panel(
      "",
      table(Failures, ({ EventId }) => EventId, columns, "The list is empty."),
      h(
        "div",
        "actions",
        tokens.length > 1 && button("Earlier", () => (tokens.pop(), load()), "small"),
        NextToken && button("Later", () => (tokens.push(NextToken), load()), "small"),
      ),
    );
  }

  const load = () => show(list, page);
  root.append(
    heading(
      [muted("Failures of "), resourceLink(SubscriberArn, nameOf(SubscriberArn))],
      "In publish order. A redriven event leaves the list once it is delivered.",
      button("Refresh", load),
      button("Discard all", () => change("Discard")),
      button("Redrive all", () => change("Redrive"), "primary"),
    ),
    result,
    list,
  );
  // Listing reads payloads, which is audited, so it is repeated only when the list has changed.
  /** @type {number | undefined} */
  let length = -1;
  onMetrics(signal, () => {
    const before = length;
    length = metrics.resources.get(SubscriberArn)?.FailedEvents;
    if (length !== before) load();
  });
}

/** @type {import("./route.js").View} */
export function failuresView(root, { arn }, signal) {
  if (arn) return failureList(root, arn, signal);
  root.append(
    heading("Failures", "Events that ran out of retries, and are kept for a redrive."),
    fromMetrics(signal, lists).element,
  );
}
