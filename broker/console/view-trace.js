// What became of one event, as a timeline that branches where the event was copied.
import { trestle } from "./api.js";
import { h } from "./dom.js";
import { count, counted, duration, nameOf, words } from "./format.js";
import { jsonView } from "./json.js";
import { resourceLink } from "./resources.js";
import { go } from "./route.js";
import { badge, button, facts, field, form, heading, input, link } from "./widgets.js";
import { moment, muted, note, panel, show, submit, traceLink } from "./widgets.js";

const FATES_MAX = 1000;
const UNFOLDED_FATES_MAX = 8;

/** @type {[import("./widgets.js").Tone, RegExp][]} */
const TONES = [
  ["good", /^(DELIVERED|REDRIVEN|FORWARDED|DUPLICATE|MATCHED|DELETED|MOVED|PIPED)$/],
  ["busy", /^(ACCEPTED|WAITING|IN_FLIGHT|DELAYED|REDRIVING)$/],
  ["warn", /^(RETRYING|UNMATCHED)$/],
  ["bad", /^(FAILED|DEAD_LETTERED|DISCARDED|SKIPPED|ABANDONED|EXPIRED|PURGED)$/],
];

const toneOf = (state = "") => TONES.find(([, states]) => states.test(state))?.[0] ?? "plain";

const stateBadge = (state = "UNKNOWN") =>
  badge(toneOf(state), state === "ACCEPTED" ? "accepted, outcome unknown" : words(state));

/** @param {Fate} fate */
const isQuiet = ({ State }) => State === "FILTERED_OUT" || State === "NOT_OFFERED";

/** @param {Stop[]} stops @param {number} asked */
function timeline(stops, asked) {
  const began = stops[0].Time;

  /** @param {Date | undefined} time */
  function when(time) {
    const ms = time && began ? time.getTime() - began.getTime() : 0;
    return time && h("span", "when", ms > 0 && `+${duration(ms)} · `, moment(time));
  }

  /** @param {Fate} fate @returns {HTMLElement} */
  function fateItem(fate) {
    const { Kind, Arn, Name, State, TargetArn, Attempts, ErrorCode, NextStop } = fate;
    const error = [ErrorCode, fate.ErrorMessage].filter(Boolean).join(": ");
    const isSubscriber = Kind === "SUBSCRIBER" && !fate.Deleted;
    const hasList = (Kind === "SUBSCRIBER" || Kind === "RULE") && !fate.Deleted;
    return h(
      "li",
      `step row ${toneOf(State)}`,
      h(
        "div",
        "line",
        h("strong", "", fate.Deleted ? Name : resourceLink(Arn, Name)),
        muted(fate.Deleted && "deleted ", words(Kind)),
        stateBadge(State),
        when(fate.Time),
      ),
      fate.Detail && h("p", "", fate.Detail),
      error && h("p", "mono muted", error),
      h(
        "p",
        "links muted",
        TargetArn && !isQuiet(fate) && h("span", "", "to ", resourceLink(TargetArn)),
        !!Attempts && h("span", "", counted(Attempts, "attempt")),
        fate.BehindEventId && h("span", "", "behind ", traceLink(fate.BehindEventId)),
        State === "FAILED" && hasList && link("failures", { arn: Arn }, "Redrive"),
        State === "FILTERED_OUT" &&
          isSubscriber &&
          link("tester", { id: stops[asked].Id, subscriber: Arn }, "Try its filter"),
      ),
      NextStop !== undefined && h("ol", "", stopItem(NextStop)),
    );
  }

  /** @param {number} index @returns {HTMLElement} */
  function stopItem(index) {
    const { Kind, Arn, Name, Id, Time, State, Nearest, Fates = [], ...stop } = stops[index];
    const folded = Fates.length > UNFOLDED_FATES_MAX ? Fates.filter(isQuiet) : [];
    // A copy can be known although what made it is not.
    const strays = [...stops.keys()].filter(
      (i) => stops[i].PreviousStop === index && !Fates.some(({ NextStop }) => NextStop === i),
    );
    return h(
      "li",
      `step stop ${toneOf(State)}`,
      h(
        "div",
        "line",
        h("strong", "", index === 0 ? "Published to " : "Arrived in ", resourceLink(Arn, Name)),
        muted(words(Kind)),
        stateBadge(State),
        when(Time),
      ),
      stop.Detail && h("p", "", stop.Detail, " ", when(stop.StateTime)),
      Nearest && h("p", "callout", Nearest.Text),
      stop.Violation &&
        h("p", "callout", h("strong", "", "It breaks the contract: "), stop.Violation),
      index > 0 &&
        h(
          "p",
          "links muted",
          Id && h("span", "", "as ", index === asked ? h("mark", "mono", Id) : traceLink(Id)),
          !!stop.ReceiveCount && h("span", "", `received ${counted(stop.ReceiveCount, "time")}`),
        ),
      h(
        "ol",
        "",
        Fates.filter((fate) => folded.length === 0 || !isQuiet(fate)).map(fateItem),
        strays.map(stopItem),
      ),
      folded.length > 0 &&
        h(
          "details",
          "",
          h("summary", "muted", `${count(folded.length)} did not want it`),
          h("ol", "", folded.map(fateItem)),
        ),
      !!stop.FatesLeftOut && note(`${count(stop.FatesLeftOut)} more are left out.`),
    );
  }

  return h("ol", "timeline", stopItem(0));
}

/** @param {string} EventId */
async function trace(EventId) {
  /** @type {{Stops: Stop[], AskedStop?: number, Truncated?: boolean}} */
  const reply = await trestle("TraceEvent", { EventId, MaxFates: FATES_MAX });
  const { Stops, AskedStop = 0 } = reply;
  const { Publisher, Time, Arn } = Stops[0];
  const event = Stops[AskedStop].Event ?? Stops[0].Event;
  return h(
    "div",
    "halves lopsided",
    panel(
      "Timeline",
      timeline(Stops, AskedStop),
      reply.Truncated && note("It goes on. Trace one of the last ids to follow it."),
    ),
    h(
      "div",
      "stack",
      panel(
        "Publisher",
        facts({
          Account: Publisher?.Account,
          "Access key": Publisher?.AccessKeyId,
          Address: Publisher?.Address,
          Time: Time?.toISOString(),
          To: nameOf(Arn),
        }),
      ),
      panel(
        ["Event", event && link("tester", { id: EventId }, "Open in the tester")],
        event ? jsonView(event) : note("It has expired, or this key may not read it."),
      ),
    ),
  );
}

/** @type {import("./route.js").View} */
export function traceView(root, { id }) {
  const wanted = input({ class: "mono", value: id, required: true });
  const result = h(
    "div",
    "",
    note(
      "Publishing returns an event's id. ",
      link("events", {}, "Search a bus"),
      " if you have none.",
    ),
  );
  const load = () => show(result, () => trace(id ?? ""));
  const ask = () =>
    wanted.value.trim() === id ? load() : go("trace", { id: wanted.value.trim() });
  root.append(
    heading("Trace", "What became of one event.", id && button("Refresh", load)),
    form("fields", ask, field("Event or message id", wanted, "wide"), submit("Trace")),
    result,
  );
  if (id) load();
  else wanted.focus();
}
