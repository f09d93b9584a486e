// Steering and watching one subscriber.
import assert from "node:assert/strict";
import { members } from "./expect.js";
import { callTrestle, timestamp } from "./signed.js";
import { waitUntil } from "./wait.js";

/** The input for filters, from `{SCOPE: pattern}`. A pattern is an object, or its JSON text. */
export function filtering(patterns) {
  const Filters = Object.entries(patterns).map(([Scope, pattern]) => ({
    Scope,
    Pattern: typeof pattern === "string" ? pattern : JSON.stringify(pattern),
  }));
  return { FilterConfiguration: { Filters } };
}

export const retrying = (MaxRetryAttempts) => ({ RetryPolicy: { MaxRetryAttempts } });

/** A selection of the events that were accepted from one Date to another. Either may be absent. */
export const during = (from, to) => ({
  FromTime: from && timestamp(from),
  ToTime: to && timestamp(to),
});

/** A selection of events, from their publish results. */
export const byId = (...results) => ({ EventIds: results.map(({ EventId }) => EventId) });

/** The payload of an entry of the failure list. */
export const dataOf = (failure) => JSON.parse(failure.Event).Data;

/** It stays good across restarts of its daemon. */
export class Controls {
  #daemon;

  constructor(daemon, arn) {
    this.#daemon = daemon;
    this.arn = arn;
  }

  async describe() {
    return members(await this.#daemon.client.describeSubscriber({ SubscriberArn: this.arn }));
  }

  async update(input) {
    return members(
      await this.#daemon.client.updateSubscriber({ SubscriberArn: this.arn, ...input }),
    );
  }

  pause() {
    return this.update({ State: "STOPPED" });
  }

  resume(ResumePosition) {
    return this.update({ State: "RUNNING", ResumePosition });
  }

  /** One of Trestle's own operations. */
  call(operation, input) {
    return callTrestle(this.#daemon, operation, { SubscriberArn: this.arn, ...input });
  }

  settings() {
    return this.call("DescribeSubscriberSettings");
  }

  set(settings) {
    return this.call("UpdateSubscriberSettings", settings);
  }

  status() {
    return this.call("DescribeSubscriberStatus");
  }

  /** `position` is "HORIZON", "LATEST" or a Date. Returns the next sequence number. */
  async seek(position) {
    const input =
      position instanceof Date
        ? { Position: "TIMESTAMP", Time: timestamp(position) }
        : { Position: position };
    return (await this.call("SeekSubscriber", input)).NextSequenceNumber;
  }

  /** Every reply of an operation that may ask to be repeated. */
  async pages(operation, input) {
    const pages = [await this.call(operation, input)];
    while (pages.at(-1).NextToken) {
      pages.push(await this.call(operation, { ...input, NextToken: pages.at(-1).NextToken }));
    }
    return pages;
  }

  async failures(input) {
    const pages = await this.pages("ListFailures", { MaxResults: 1000, ...input });
    return pages.flatMap((page) => page.Failures);
  }

  /** These three return how many events they took. */
  redrive(selection) {
    return this.#count("RedriveFailures", selection);
  }

  discard(selection) {
    return this.#count("DiscardFailures", selection);
  }

  skip(selection) {
    return this.#count("SkipEvents", selection);
  }

  /** Waits until the status has these members, and returns all of it. */
  async waitForStatus(expected) {
    let status;
    const agrees = async () => {
      status = await this.status();
      return Object.entries(expected).every(([name, value]) => status[name] === value);
    };
    await waitUntil(`the status has ${JSON.stringify(expected)}`, agrees).catch((cause) => {
      throw new Error(`${cause.message}; it is ${JSON.stringify(status)}`, { cause });
    });
    return status;
  }

  /** Waits until nothing that has been published is still to be delivered. */
  caughtUp() {
    return this.waitForStatus({ UnreadEvents: 0, PendingEvents: 0 });
  }

  /** Waits until the failure list has exactly `count` entries, all in `state`, and returns them. */
  async waitForFailures(count, state = "FAILED") {
    await this.waitForStatus({ FailedEvents: count });
    const failures = await waitUntil(`the failures are ${state}`, async () => {
      const listed = await this.failures();
      return listed.every(({ State }) => State === state) && listed;
    });
    assert.equal(failures.length, count);
    return failures;
  }

  async #count(operation, selection = { All: true }) {
    return (await this.pages(operation, selection)).reduce((sum, page) => sum + page.Count, 0);
  }
}
