// How buses, queues and their readers are named, linked and judged.
import { classic, pagesOf, v2 } from "./api.js";
import { h } from "./dom.js";
import { count, counted, duration, isClassicBus, nameOf, words } from "./format.js";
import { metrics } from "./metrics.js";
import { badge, input, link, muted } from "./widgets.js";

const BEHIND_MS = 30_000;

/** @typedef {import("./metrics.js").Resource} Resource */

/** Whether an attempt has failed since the oldest event that it owes arrived. @param {Resource} r */
const isRetrying = ({ LagEvents, LagMillis = 0, LastErrorTime }) =>
  LagEvents && Number(metrics.time) - Number(LastErrorTime) <= LagMillis;

/** @param {Resource} r */
export const holdsDeadLetters = (r) => metrics.deadLetterArns.has(r.Arn) && r.VisibleMessages;

/** The higher its rank, the sooner it wants attention. @param {Resource} r */
export function healthOf(r) {
  /** @param {number} rank @param {import("./widgets.js").Tone} tone @param {string} text */
  const health = (rank, tone, text) => ({ rank, tone, text });
  if (r.State === "LOCKED") return health(6, "bad", "locked");
  if (r.State === "STOPPED") return health(2, "warn", "paused");
  if (r.TargetUp === false) return health(5, "bad", "target down");
  if (r.FailedEvents) return health(4, "bad", `${count(r.FailedEvents)} failed`);
  if (holdsDeadLetters(r)) return health(4, "bad", counted(r.VisibleMessages ?? 0, "dead letter"));
  if (r.State === "DISABLED") return health(0, "plain", "disabled");
  if (isRetrying(r)) return health(3, "warn", "retrying");
  if ((r.LagMillis ?? 0) > BEHIND_MS) return health(1, "warn", "behind");
  return health(0, "good", words(r.State));
}

/** @param {Resource} a @param {Resource} b */
export const worstFirst = (a, b) => healthOf(b).rank - healthOf(a).rank || byName(a, b);

const collator = new Intl.Collator("en", { numeric: true });

/** @param {{Name: string}} a @param {{Name: string}} b */
export const byName = (a, b) => collator.compare(a.Name, b.Name);

/** @param {Resource} resource */
export function healthBadge(resource) {
  const { tone, text } = healthOf(resource);
  return badge(tone, text);
}

/** @param {Resource} resource */
export const lagOf = ({ LagEvents, LagMillis = 0 }) =>
  LagEvents ? `${counted(LagEvents, "event")}, ${duration(LagMillis)}` : muted("none");

/** Its name, as a link if the console has a page for it. A URL is never a link. */
export function resourceLink(arn = "", name = nameOf(arn)) {
  if (/^arn:[^:]*:sqs:/.test(arn)) return link("queue", { arn }, name);
  if (/^arn:.*:(event-bus|event-busv2|archive)\/[^:]*$/.test(arn))
    return link("map", { bus: arn }, name);
  if (/^arn:.*:(subscriber\/|pipe\/|rule\/.*:)/.test(arn)) return link("subscriber", { arn }, name);
  return h("span", { title: arn }, name);
}

/** @param {Resource} reader */
export const readerLink = ({ Arn, Name }) => link("subscriber", { arn: Arn }, Name);

/** Those that the key may list. */
async function listBuses() {
  const lists = await Promise.allSettled(
    [v2, classic].map((api) => pagesOf(api, "ListEventBuses")),
  );
  return lists.flatMap((list) =>
    (list.status === "fulfilled" ? list.value : [])
      .flatMap((page) => page.EventBuses ?? [])
      .sort(byName)
      .map((bus) => String(bus.EventBusArn ?? bus.Arn)),
  );
}

let lastChosen = "";

/** A control whose value is a bus's ARN. A key that may list none gets to type it. */
export async function busPicker(chosen = lastChosen) {
  const arns = await listBuses();
  if (arns.length === 0)
    return input({ value: chosen, placeholder: "The bus's ARN", required: true });
  const options = [...new Set(chosen ? [...arns, chosen] : arns)].map((arn) =>
    h(
      "option",
      { value: arn, selected: arn === chosen },
      nameOf(arn) + (isClassicBus(arn) ? " (classic)" : ""),
    ),
  );
  const select = h("select", {}, options);
  lastChosen = select.value;
  select.addEventListener("change", () => (lastChosen = select.value));
  return select;
}
