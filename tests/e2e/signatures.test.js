import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createBus, jsonEntry, readBus } from "./support/bus.js";
import { ROOT_KEY, sdkClient } from "./support/client.js";
import { assertServes } from "./support/connection.js";
import { sharedDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { call, encode, outputOf, send, signedRequest } from "./support/signed.js";

const LIST = { NamePrefix: "none" };
const secondsFromNow = (seconds) => ({ date: new Date(Date.now() + seconds * 1000) });

describe("signatures", { concurrency: true }, () => {
  const daemon = sharedDaemon();
  const submit = async (request) => outputOf(await send(daemon, request));
  const listWith = (config) => sdkClient(daemon.url, config).listEventBuses(LIST);

  const editHeader = (name, edit) => (request) => {
    request.headers[name] = edit(request.headers[name]);
  };
  const tamperings = {
    "another body": (request, input) =>
      (request.body = encode({ ...input, Entries: [jsonEntry(2)] })),
    "another operation": (request) =>
      (request.path = request.path.replace("PutRawEvents", "DeleteEventBus")),
    "an added query": (request) => (request.path += "?a=b"),
    "a changed header": editHeader("accept", () => "*/*"),
    "a signed header removed": (request) => delete request.headers.accept,
    "no date": (request) => delete request.headers["x-amz-date"],
    "a date that is none": editHeader("x-amz-date", () => "yesterday"),
    "an unsigned payload": editHeader("x-amz-content-sha256", () => "UNSIGNED-PAYLOAD"),
    "a changed signature": editHeader("authorization", (text) =>
      text.replace(/.$/, (c) => (c === "0" ? 1 : 0)),
    ),
    "a shortened signature": editHeader("authorization", (text) => text.slice(0, -1)),
    "an empty signature": editHeader("authorization", (text) => text.slice(0, -64)),
    "a cut-off credential": editHeader("authorization", (text) =>
      text.replace("/aws4_request", ""),
    ),
    "another scheme": editHeader("authorization", () => "Bearer token"),
  };
  for (const [name, tamper] of Object.entries(tamperings)) {
    it(`refuse a publish with ${name}, and store nothing`, async () => {
      const input = { EventBusArn: await createBus(daemon), Entries: [jsonEntry(1)] };
      const request = await signedRequest(daemon, "PutRawEvents", input);
      tamper(request, input);

      await refused(submit(request), "InvalidSignature");
      assert.deepEqual(await readBus(daemon, input.EventBusArn), []);
    });
  }

  for (const [service, operation] of [
    ["AWSEventsV2", "ListEventBuses"],
    ["Trestle", "ReadEvents"],
  ]) {
    it(`are required for ${service}`, async () => {
      const request = await signedRequest(daemon, operation, {}, { service });
      delete request.headers.authorization;
      await refused(submit(request), "MissingAuthenticationToken");
      await assertServes(daemon);
    });
  }

  it("refuse an unknown key and a wrong secret, also right after the right one", async () => {
    await listWith({});
    await refused(
      listWith({ credentials: { ...ROOT_KEY, secretAccessKey: "wrong" } }),
      "InvalidSignature",
    );
    await refused(
      listWith({ credentials: { ...ROOT_KEY, accessKeyId: "UNKNOWN" } }),
      "UnrecognizedClient",
    );
    await assertServes(daemon);
  });

  it("may be made for any region, but not for another service", async () => {
    assert.deepEqual((await listWith({ region: "ap-southeast-2" })).EventBuses, []);
    await refused(
      call(daemon, "ListEventBuses", LIST, { signingName: "s3" }),
      "InvalidSignature",
      /events/,
    );
  });

  it("may be some minutes off, but not more than five", async () => {
    const listAt = (seconds) => call(daemon, "ListEventBuses", LIST, secondsFromNow(seconds));
    assert.deepEqual(await listAt(-240), { EventBuses: [] });
    assert.deepEqual(await listAt(299), { EventBuses: [] });
    await refused(listAt(-302), "InvalidSignature", /^Signature expired/);
    await refused(listAt(360), "InvalidSignature", /^Signature not yet current/);
  });

  for (const prefix of ["/behind/a/proxy", "/with%20space", "/service/x/operation/y"]) {
    it(`cover the path prefix ${prefix}`, async () => {
      assert.deepEqual((await listWith({ endpoint: daemon.url + prefix })).EventBuses, []);
    });
  }
});

// Not concurrent, since these tests set the clock of this whole process wrong.
describe("the SDK", () => {
  const daemon = sharedDaemon();

  for (const hours of [-30, 2]) {
    it(`recovers by itself from a clock that is ${hours} hours off`, async (t) => {
      const trueNow = Date.now;
      t.mock.method(Date, "now", () => trueNow() + hours * 3_600_000);
      const reply = await sdkClient(daemon.url, { maxAttempts: 3 }).listEventBuses(LIST);
      assert.deepEqual([reply.EventBuses, reply.$metadata.attempts], [[], 2]);
    });
  }
});
