// The Pipes API, through its stock SDK and without it.
import assert from "node:assert/strict";
import { Pipes } from "@aws-sdk/client-pipes";
import { uniqueName } from "./bus.js";
import { ACCOUNT, REGION, clientsOf } from "./client.js";
import { refusalsWith } from "./expect.js";
import { sign } from "./queue-wire.js";
import { waitUntil } from "./wait.js";

export const pipes = clientsOf((config) => new Pipes(config));

export const pipeArn = (name, account = ACCOUNT) =>
  `arn:aws:pipes:${REGION}:${account}:pipe/${name}`;
export const pipeRole = ({ account = ACCOUNT }) => `arn:aws:iam::${account}:role/pipe`;

/** `source` and `target` are queues or ARNs. Returns `{Name}`, which is the input of most calls. */
export async function createPipe(caller, source, target, input) {
  const { Name } = await pipes(caller).createPipe({
    ...{ Name: uniqueName("pipe"), RoleArn: pipeRole(caller) },
    ...{ Source: source.arn ?? source, Target: target.arn ?? target, ...input },
  });
  return { Name };
}

export const updatePipe = (caller, pipe, input) =>
  pipes(caller).updatePipe({ ...pipe, RoleArn: pipeRole(caller), ...input });

/** SourceParameters' FilterCriteria, from patterns as objects. */
export const filtering = (...patterns) => ({
  FilterCriteria: { Filters: patterns.map((pattern) => ({ Pattern: JSON.stringify(pattern) })) },
});

/** Waits until the pipe's StateReason matches, and returns it. One that has none counts as "". */
export async function waitForReason(caller, pipe, pattern) {
  let reason;
  await waitUntil(`the pipe's StateReason is like ${pattern}`, async () => {
    reason = (await pipes(caller).describePipe(pipe)).StateReason ?? "";
    return pattern.test(reason);
  }).catch((error) => assert.fail(`${error.message}; it is "${reason}"`));
  return reason;
}

const STATUSES = { Validation: 400, AccessDenied: 403, NotFound: 404, Conflict: 409 };
export const pipeFault = refusalsWith((name) => STATUSES[name]);

/** A signed request, as signedRequest() gives one. */
export async function restRequest(caller, method, path, options = {}) {
  const { query = {}, body = "", signingName = "pipes" } = options;
  const headers = { "content-type": "application/json" };
  const request = { method, path, query, headers, body: Buffer.from(body) };
  const signed = await sign(caller, request, { signingName });
  const search = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value) => `${name}=${encodeURIComponent(value)}`),
  );
  return { ...signed, path: search.length ? `${path}?${search.join("&")}` : path };
}

/** The same for an operation and its input. */
export function pipesRequest(caller, operation, { Name, resourceArn, tagKeys, ...members }) {
  const [pipe, tags] = [`/v1/pipes/${Name}`, `/tags/${encodeURIComponent(resourceArn)}`];
  const [method, path] = {
    CreatePipe: ["POST", pipe],
    DescribePipe: ["GET", pipe],
    UpdatePipe: ["PUT", pipe],
    DeletePipe: ["DELETE", pipe],
    StartPipe: ["POST", `${pipe}/start`],
    StopPipe: ["POST", `${pipe}/stop`],
    ListPipes: ["GET", "/v1/pipes"],
    TagResource: ["POST", tags],
    UntagResource: ["DELETE", tags],
    ListTagsForResource: ["GET", tags],
  }[operation];
  const body = Object.keys(members).length ? JSON.stringify(members) : "";
  return restRequest(caller, method, path, { query: tagKeys && { tagKeys }, body });
}
