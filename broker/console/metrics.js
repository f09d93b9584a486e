// ListMetrics, asked once for all views, with the rates and the history that follow from it.
import { pagesOf, trestle } from "./api.js";
import { h, patch } from "./dom.js";
import { poll } from "./poll.js";
import { problem } from "./widgets.js";

const REST_MS = 2000;
const SAMPLES_MAX = 150;

/**
 * The first five after `time` are per second.
 * @typedef {{time: number, published: number, delivered: number, failed: number,
 *   unmatched: number, rejected: number, lag: number, lagMs: number}} Sample
 * @typedef {ResourceMetrics & {history: Sample[]}} Resource
 */

export const metrics = {
  /** @type {Map<string, Resource>} By ARN. */
  resources: new Map(),
  /** @type {Set<string | undefined>} The queues that some resource has for its dead letters. */
  deadLetterArns: new Set(),
  /** @type {Sample[]} Of all resources together. */
  history: [],
  /** @type {Date | undefined} Of the last reply. */
  time: undefined,
  /** @type {unknown} Of the last attempt. */
  error: undefined,
};

const changes = new EventTarget();

/** @param {ResourceMetrics} resource */
export const isBus = ({ Kind }) => Kind === "BUS" || Kind === "CLASSIC_BUS";

/** @param {(resource: Resource) => unknown} test */
export const resourcesThat = (test) => [...metrics.resources.values()].filter(test);

/** @param {ResourceMetrics} r @param {ResourceMetrics} old @param {number} time @param {number} seconds */
function sampleOf(r, old, time, seconds) {
  /** @param {Counter} counter */
  const rise = (counter) => Math.max(0, (r[counter] ?? 0) - (old[counter] ?? 0)) / seconds;
  return {
    time,
    published: rise("EventsIn"),
    delivered: rise("Delivered"),
    failed: rise("FailedAttempts"),
    unmatched: rise("UnmatchedEvents"),
    rejected: rise("RejectedEntries"),
    lag: r.LagEvents ?? r.VisibleMessages ?? 0,
    lagMs: r.LagMillis ?? r.OldestAgeMillis ?? 0,
  };
}

/** @param {number} time @returns {Sample} */
function totalAt(time) {
  /** @param {(resource: Resource) => unknown} test */
  const samplesOf = (test) => resourcesThat(test).flatMap(({ history }) => history.slice(-1));
  const [buses, readers] = [samplesOf(isBus), samplesOf(({ SourceArn }) => SourceArn)];
  /** @param {Sample[]} samples @param {keyof Sample} name */
  const sum = (samples, name) => samples.reduce((total, sample) => total + sample[name], 0);
  return {
    time,
    published: sum(buses, "published"),
    unmatched: sum(buses, "unmatched"),
    rejected: sum(buses, "rejected"),
    delivered: sum(readers, "delivered"),
    failed: sum(readers, "failed"),
    lag: sum(readers, "lag"),
    lagMs: readers.reduce((most, { lagMs }) => Math.max(most, lagMs), 0),
  };
}

/** @param {Sample[]} history @param {Sample} sample */
function record(history, sample) {
  if (history.push(sample) > SAMPLES_MAX) history.shift();
}

/** @type {{time: number, node: number, resources: typeof metrics.resources} | undefined} */
let baseline;

/** Adds to each history how the counters have risen. @param {number} time @param {number} node */
function takeSamples(time, node) {
  // Another node's counters have nothing to do with the last one's.
  if (baseline?.node === node && time >= baseline.time) {
    const seconds = (time - baseline.time) / 1000;
    if (seconds < 1) return; // Too short to tell a rate.
    for (const resource of metrics.resources.values()) {
      const old = baseline.resources.get(resource.Arn);
      if (old) record(resource.history, sampleOf(resource, old, time, seconds));
    }
    record(metrics.history, totalAt(time));
  }
  baseline = { time, node, resources: metrics.resources };
}

let [askedCount, shownCount] = [0, 0];

async function refresh() {
  const turn = ++askedCount;
  const pages = await pagesOf(trestle, "ListMetrics");
  if (turn < shownCount) return;
  shownCount = turn;
  const before = metrics.resources;
  metrics.resources = new Map(
    pages
      .flatMap((page) => page.Resources ?? [])
      .map((r) => [r.Arn, { ...r, history: before.get(r.Arn)?.history ?? [] }]),
  );
  metrics.deadLetterArns = new Set(resourcesThat(() => true).map((r) => r.DeadLetterArn));
  metrics.time = pages[0].Time;
  takeSamples(pages[0].Time.getTime(), pages[0].NodeId);
  announce(undefined);
}

/** @param {unknown} error */
function announce(error) {
  metrics.error = error;
  changes.dispatchEvent(new Event("change"));
}

export const startMetrics = () => poll(new AbortController().signal, REST_MS, refresh, announce);

/** After a change, so that it shows at once. */
export const refreshMetrics = () => refresh().catch(announce);

/** Calls `listener` now, and after each attempt. @param {AbortSignal} signal @param {() => void} listener */
export function onMetrics(signal, listener) {
  changes.addEventListener("change", listener, { signal });
  listener();
}

/**
 * An element that keeps showing what `render` makes of the metrics, and a way to draw it anew.
 * @param {AbortSignal} signal @param {() => import("./dom.js").Content} render
 */
export function fromMetrics(signal, render) {
  const [trouble, body] = [h("div", "outcome"), h("div", "stack")];
  const draw = () => {
    patch(trouble, metrics.error !== undefined && problem(metrics.error));
    patch(body, metrics.time && render());
  };
  onMetrics(signal, draw);
  return { element: h("div", "stack", trouble, body), draw };
}
