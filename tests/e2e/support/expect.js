// Assertions about the API's replies.
import assert from "node:assert/strict";

export const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

const STATUS = {
  InvalidInput: 400,
  LimitExceeded: 400,
  PolicyLengthExceeded: 400,
  PublicPolicy: 400,
  SchemaRegistryUnavailable: 400,
  Serialization: 400,
  AccessDenied: 403,
  InvalidSignature: 403,
  MissingAuthenticationToken: 403,
  UnrecognizedClient: 403,
  ResourceNotFound: 404,
  UnknownOperation: 404,
  RequestTimeout: 408,
  Conflict: 409,
  IdempotentParameterMismatch: 409,
  InvalidState: 409,
  ResourceAlreadyExists: 409,
  ResourceInUse: 409,
  Throttling: 429,
  Internal: 500,
  ServiceUnavailable: 503,
};

/** Expects a call to fail, and returns its error. */
export function errorOf(promise, expected = "a refusal") {
  return promise.then(
    (output) => assert.fail(`Expected ${expected}, but got ${JSON.stringify(output)}`),
    (error) => error,
  );
}

/**
 * For one API, gives a function that expects a call to fail with the exception `name`, given without
 * its suffix, and `statusOf(name)`. `message` is the exact text or a RegExp. It returns the error.
 */
export function refusalsWith(statusOf) {
  return async (promise, name, message = /\S/) => {
    const error = await errorOf(promise, `${name} ${message}`);
    assert.equal(error.name, `${name}Exception`, `Expected ${name}, but got ${error}`);
    assert.equal(error.$metadata.httpStatusCode, statusOf(name));
    if (message instanceof RegExp) assert.match(error.message, message);
    else assert.equal(error.message, message);
    return error;
  };
}

export const refused = refusalsWith((name) => STATUS[name]);

/** An SDK reply without the SDK's own `$metadata`, for comparing whole. */
export function members(reply) {
  const copy = { ...reply };
  delete copy.$metadata;
  return copy;
}

/** The API's message for a broken model constraint. `value` is left out where it is not shown. */
export function constraint(path, rule, value) {
  const shown = value === undefined ? "" : `'${value}' `;
  return (
    `1 validation error detected: Value ${shown}at '${path}' ` +
    `failed to satisfy constraint: Member must ${rule}`
  );
}

/** Expects a Date from `startMs` up to now. */
export function assertSince(date, startMs) {
  assert.ok(date >= startMs && date <= Date.now(), `${date?.toISOString()} is not the present`);
}
