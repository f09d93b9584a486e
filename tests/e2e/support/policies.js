// Writing IAM policies, and expecting their refusals.
import assert from "node:assert/strict";
import { createAccounts } from "./accounts.js";
import { createBus } from "./bus.js";
import { errorOf } from "./expect.js";

/** `who` is a Caller for its whole account, a principal's ARN, "*", or null in a key's policy. */
function statement(Effect, who, Action, Condition) {
  const Principal = who === "*" ? who : who ? { AWS: who.account ?? who } : undefined;
  return { Effect, Principal, Action, Resource: "*", Condition };
}

export const allow = (...parts) => statement("Allow", ...parts);
export const deny = (...parts) => statement("Deny", ...parts);

/** A policy's text. */
export const policy = (...Statement) => JSON.stringify({ Version: "2012-10-17", Statement });

/** Writes a bus's default policy, and returns the revision. */
export async function putPolicy(owner, bus, ...statements) {
  const input = { ResourceArn: bus, PolicyDocument: policy(...statements) };
  return (await owner.client.putResourcePolicy(input)).RevisionId;
}

/** Three new accounts, `owner`, `guest` and `stranger`, and a `bus` of the first. */
export async function createNeighbours(daemon, input) {
  const [owner, guest, stranger] = await createAccounts(daemon, 3);
  return { owner, guest, stranger, bus: await createBus(owner, input) };
}

/** `{principal, action, resource}` from a denial's message, or undefined if it is not one. */
export function parseDenial(message) {
  const form = /^User: (\S+) is not authorized to perform: (\S+) on resource: (\S+) because \S/;
  const [, principal, action, resource] = form.exec(message) ?? [];
  return principal && { principal, action, resource };
}

/** Expects a call to any API to be denied, with that action and, if it is given, resource. */
export async function denied(promise, action, resource) {
  const error = await errorOf(promise);
  assert.match(error.name, /^AccessDenied(Exception)?$/, `Expected a denial, but got ${error}`);
  assert.equal(error.$metadata.httpStatusCode, 403);
  const named = parseDenial(error.message);
  assert.equal(named?.action, action, error.message);
  if (resource) assert.equal(named.resource, resource);
  return error;
}
