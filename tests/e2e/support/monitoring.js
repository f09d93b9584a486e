// Scrapes, ListMetrics, the doctor, and Prometheus's own promtool.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { saved, trestle } from "./cli.js";
import { inProject } from "./scope.js";
import { callTrestle, send } from "./signed.js";
import { waitUntil } from "./wait.js";

/** As in scripts/lib/packages.sh. */
const PATH = `${process.env.PATH}:${inProject(".deps/promtool/usr/bin")}`;

export const TOKEN = "the-token-of-the-scraper";

/** The arguments of a daemon that serves metrics. The second is the token's file. */
export const servingMetrics = (scope) => ["--metrics-token-file", saved(scope, `${TOKEN}\n`)];

export function promtool(args, input) {
  const run = spawnSync("promtool", args, { input, env: { PATH }, encoding: "utf8" });
  assert.equal(run.error, undefined, "scripts/test installs promtool");
  assert.equal(run.status, 0, run.stdout + run.stderr);
}

export const requestMetrics = (daemon, token = TOKEN, headers = {}) =>
  send(daemon, { path: "/metrics", headers: { authorization: `Bearer ${token}`, ...headers } });

/** Returns the `text`, and `values(name, labels)` of the samples that have those labels. */
export async function scrape(daemon) {
  const { status, body } = await requestMetrics(daemon);
  assert.equal(status, 200);
  const text = String(body);
  const values = (name, labels = {}) =>
    [...text.matchAll(new RegExp(`^trestle_${name}(\\{.*\\})? (\\S+)$`, "gm"))]
      .filter(([, has = ""]) =>
        Object.entries(labels).every(([key, value]) => has.includes(`${key}="${value}"`)),
      )
      .map(([, , value]) => Number(value));
  return { text, values };
}

/** Waits until the resource's row of ListMetrics has these members, and returns all of it. */
export async function waitForMetrics(caller, arn, expected) {
  let row;
  const fits = async () => {
    const { Resources } = await callTrestle(caller, "ListMetrics", {});
    row = Resources.find(({ Arn }) => Arn === arn);
    return row && Object.entries(expected).every(([key, value]) => row[key] === value);
  };
  await waitUntil(`${arn} has ${JSON.stringify(expected)}`, fits).catch((error) =>
    assert.fail(`${error.message}: ${JSON.stringify(row)}`),
  );
  return row;
}

/**
 * Waits until the doctor's findings have exactly these codes, in order, and returns them. No test
 * chooses how full the machine's disk is, so that counts only for a daemon that `hasOwnDisk`.
 */
export async function waitForFindings(caller, ...codes) {
  let found;
  const fits = async () => {
    const { Findings } = await callTrestle(caller, "Diagnose", {});
    found = Findings.filter((finding) => caller.hasOwnDisk || finding.Code !== "LOW_DISK");
    return found.map(({ Code }) => Code).join() === codes.join();
  };
  await waitUntil(`the doctor finds ${codes}`, fits).catch((error) =>
    assert.fail(`${error.message}: ${JSON.stringify(found)}`),
  );
  return found;
}

/** Runs a command with that caller's key, and returns what it prints. */
export async function runAs(caller, command, options) {
  const { accessKeyId, secretAccessKey } = caller.credentials ?? {};
  const env = accessKeyId && {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
  };
  return (await trestle(caller, command, { env, ...options })).stdout;
}

/** Runs the command that a finding names, and expects it to work. */
export const follow = (caller, { Command }) => runAs(caller, Command.replace(/^trestle /, ""));
