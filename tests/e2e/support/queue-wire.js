// SQS without the SDK's client: signed requests in both protocols, and the errors of both.
import assert from "node:assert/strict";
import { parseXML } from "@aws-sdk/xml-builder";
import { Sha256 } from "@smithy/core/checksum";
import { SignatureV4 } from "@smithy/signature-v4";
import { range } from "./bus.js";
import { REGION, ROOT_KEY } from "./client.js";
import { bytesOf, connect } from "./connection.js";
import { UUID } from "./expect.js";
import { send } from "./signed.js";

const PREFIX = "AWS.SimpleQueueService.";
const prefixed = (type) => [type, [PREFIX + type, 400]];

/** The code and HTTP status of each type of error. */
export const ERRORS = Object.fromEntries([
  ["QueueDoesNotExist", [`${PREFIX}NonExistentQueue`, 400]],
  ["QueueNameExists", ["QueueAlreadyExists", 400]],
  prefixed("EmptyBatchRequest"),
  prefixed("TooManyEntriesInBatchRequest"),
  prefixed("BatchEntryIdsNotDistinct"),
  prefixed("InvalidBatchEntryId"),
  prefixed("BatchRequestTooLong"),
  prefixed("UnsupportedOperation"),
  ["InvalidAttributeName", ["InvalidAttributeName", 400]],
  ["InvalidAttributeValue", ["InvalidAttributeValue", 400]],
  ["InvalidMessageContents", ["InvalidMessageContents", 400]],
  ["ReceiptHandleIsInvalid", ["ReceiptHandleIsInvalid", 404]],
  ["ResourceNotFoundException", ["ResourceNotFoundException", 404]],
  ["OverLimit", ["OverLimit", 403]],
  ["RequestThrottled", ["RequestThrottled", 403]],
  ["InvalidParameterValueException", ["InvalidParameterValue", 400]],
  ["MissingRequiredParameterException", ["MissingParameter", 400]],
]);
export const BAD_VALUE = "InvalidParameterValueException";
export const MISSING = "MissingRequiredParameterException";

export function assertText(text, expected = /\S/) {
  if (expected instanceof RegExp) assert.match(text, expected);
  else assert.equal(text, expected);
}

/** Expects a call of the SDK to fail with that type. `message` is the exact text or a RegExp. */
export async function rejected(promise, type, message) {
  const error = await promise.then(
    (output) => assert.fail(`Expected ${type}, but got ${JSON.stringify(output)}`),
    (error) => error,
  );
  const [code, status] = ERRORS[type];
  assert.equal(error.Code, code, `Expected ${type}, but got ${error}`);
  // The SDK names an error that its model lacks after the code.
  assert.equal(error.name, [BAD_VALUE, MISSING].includes(type) ? code : type);
  assert.equal(error.$metadata.httpStatusCode, status);
  assertText(error.message, message);
}

export async function sign(daemon, request, options) {
  const { credentials = daemon.credentials ?? ROOT_KEY, signingName = "sqs" } = options;
  const settings = { credentials, region: REGION, service: signingName };
  const signer = new SignatureV4({ ...settings, sha256: Sha256, applyChecksum: false });
  const headers = { host: new URL(daemon.url).host, ...request.headers };
  return signer.sign({ method: "POST", path: "/", ...request, headers });
}

/**
 * A request in the JSON protocol, as signedRequest() gives one. `input` may be a Buffer. The
 * options are `headers`, `credentials` and `signingName`.
 */
export function jsonRequest(daemon, action, input, options = {}) {
  const headers = {
    "content-type": "application/x-amz-json-1.0",
    "x-amz-target": `AmazonSQS.${action}`,
    ...options.headers,
  };
  const body = Buffer.isBuffer(input) ? input : Buffer.from(JSON.stringify(input));
  return sign(daemon, { headers, body }, options);
}

/** Sends that. Returns `{status, headers, json}`. */
export async function callJson(daemon, action, input, options) {
  const reply = await send(daemon, await jsonRequest(daemon, action, input, options));
  return { ...reply, json: JSON.parse(reply.body) };
}

/** Makes a call for each input, in no order and far faster than the SDK. All must succeed. */
export async function flood(t, daemon, action, inputs) {
  const signed = new Map();
  for (const input of new Set(inputs)) {
    signed.set(input, bytesOf(await jsonRequest(daemon, action, input)));
  }
  const lanes = 64;
  const pipeline = async (lane) => {
    const share = inputs.filter((_, i) => i % lanes === lane).map((input) => signed.get(input));
    const connection = await connect(t, daemon);
    connection.write(Buffer.concat(share));
    for (let n = 0; n < share.length; n++) {
      const { status, body } = await connection.reply();
      if (status !== 200) assert.fail(`${action} failed: ${body}`);
    }
  };
  await Promise.all(range(lanes).map(pipeline));
}

/** Floods the queue with `messageOf(n)` for each n below `count`, a multiple of ten. */
export function sendMany(t, queue, count, messageOf) {
  const batchOf = (n) => range(10).map((i) => ({ Id: String(i), ...messageOf(10 * n + i) }));
  const inputs = range(count / 10).map((n) => ({ QueueUrl: queue.url, Entries: batchOf(n) }));
  return flood(t, queue.daemon, "SendMessageBatch", inputs);
}

const KEY_NAMES = {
  Attributes: "Name",
  MessageAttributes: "Name",
  MessageSystemAttributes: "Name",
  Tags: "Key",
};

/** The parameters that stand for an input of the SDK in the Query protocol. */
export function formOf(action, input, prefix = "") {
  const flatten = ([member, value]) => {
    if (value === undefined) return [];
    const name = member === "tags" ? "Tags" : member;
    const irregular = { Entries: `${action}RequestEntry`, Actions: "ActionName" };
    const item = prefix + (irregular[name] ?? name.slice(0, -1));
    const at = (key, inner) =>
      typeof inner === "object"
        ? Object.entries(formOf(action, inner, `${key}.`))
        : [[key, String(inner)]];
    if (Array.isArray(value)) return value.flatMap((inner, i) => at(`${item}.${i + 1}`, inner));
    if (!KEY_NAMES[name]) return at(prefix + name, value);
    return Object.entries(value).flatMap(([key, Value], i) =>
      at(`${item}.${i + 1}`, { [KEY_NAMES[name]]: key, Value }),
    );
  };
  return Object.fromEntries(Object.entries(input).flatMap(flatten));
}

/** The four ways to send a Query request, as options of callQuery(). */
export const QUERY_STYLES = {
  "POST to /": { method: "POST" },
  "POST to the queue's URL": { method: "POST", toQueue: true },
  "GET to /": { method: "GET" },
  "GET to the queue's URL": { method: "GET", toQueue: true },
};

/** A request in the Query protocol, as signedRequest() gives one. */
export async function queryRequest(daemon, Action, form, options = {}) {
  const query = { Action, Version: "2012-11-05", ...form };
  let path = "/";
  if (options.toQueue && query.QueueUrl) {
    path = new URL(query.QueueUrl).pathname;
    delete query.QueueUrl;
  }
  const text = String(new URLSearchParams(query));
  if (options.method === "GET") {
    const request = await sign(daemon, { method: "GET", path, query }, options);
    return { ...request, path: `${path}?${text.replaceAll("+", "%20")}` };
  }
  const headers = { "content-type": "application/x-www-form-urlencoded; charset=utf-8" };
  return sign(daemon, { path, headers, body: Buffer.from(text) }, options);
}

/**
 * Calls in the Query protocol. Returns `{status, text, result, error}`, where the last two are the
 * parsed `<ActionResult>` and `<Error>`. An element that is repeated becomes an array.
 */
export async function callQuery(daemon, action, form, options = {}) {
  const request = await queryRequest(daemon, action, form, options);
  const { status, headers, body } = await send(daemon, request);
  const text = body.toString();
  assert.match(headers["content-type"], /^text\/xml/, text);
  const root = parseXML(text)[status === 200 ? `${action}Response` : "ErrorResponse"];
  assert.match(status === 200 ? root.ResponseMetadata.RequestId : root.RequestId, UUID);
  return { status, text, result: root[`${action}Result`], error: root.Error };
}
