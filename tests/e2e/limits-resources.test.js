// The edges of the limits on resources that limits-edges.test.js leaves out.
import assert from "node:assert/strict";
import { appendFileSync, statSync } from "node:fs";
import { before, describe, it } from "node:test";
import { reserveAddress } from "./support/address.js";
import { createBus, range, subscribe } from "./support/bus.js";
import { Authority, tlsArgs } from "./support/certificates.js";
import { apiKey, createConnection, oauth, secret, tokenReply } from "./support/classic.js";
import { Daemon, sharedDaemon } from "./support/daemon.js";
import { itHasEdges, itStaysWithin, mapOf, text } from "./support/edges.js";
import { daemonWithKeys, sealedBy } from "./support/keyring.js";
import { STOPPED } from "./support/route.js";
import { createClassicBus } from "./support/rules.js";
import { suiteScope } from "./support/scope.js";
import { BUDGET_BYTES, KiB, LEAST_MEMORY, MiB } from "./support/usage.js";
import { waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";
import { createWebhookSource, hmacAuth } from "./support/webhook-source.js";

const INVALID = /^InvalidInputException/;

describe("the edge of the limit on", () => {
  const scope = suiteScope();
  const daemon = sharedDaemon({ args: LEAST_MEMORY });
  let url, bus;
  before(async () => {
    url = `http://${await reserveAddress()}/`;
    bus = await createBus(daemon);
  });

  const addSubscriber = (input) => subscribe(daemon, bus, url, { ...STOPPED, ...input });
  const signedWith = (length) => {
    const form = {
      ...{ Algorithm: "SHA256", Encoding: "HEX", SignedMessageComposition: "BODY" },
      ...{ SignatureHttpHeader: "X-Signature", SecretValue: text(length) },
    };
    return createWebhookSource(daemon, hmacAuth(form), { bus });
  };

  async function authorizeWith(token) {
    const server = await startWebhook(scope, () => tokenReply(token));
    const { ConnectionState } = await createConnection(daemon, oauth(server.url));
    if (ConnectionState !== "AUTHORIZED") throw new Error(ConnectionState);
  }

  /** 100 targets, whose paths have at least that many bytes together. */
  async function putTargets(bytes) {
    const classicBus = await createClassicBus(daemon);
    const { Name: Rule } = await classicBus.addRule();
    const InputTransformer = {
      InputTemplate: "{}",
      InputPathsMap: mapOf(100, `$.${text(Math.ceil(bytes / 100 / 100) - 2)}`),
    };
    const Targets = range(100).map((n) => ({ Id: `t${n}`, Arn: url, InputTransformer }));
    await classicBus.call("putTargets", { Rule, Targets });
    await classicBus.call("removeTargets", { Rule, Ids: Targets.map(({ Id }) => Id) });
  }

  itHasEdges([
    ["a subscriber's name", 256, (n) => addSubscriber({ Name: text(n) }), INVALID],
    ["its description", 512, (n) => addSubscriber({ Description: text(n) }), INVALID],
    ["a webhook source's key", 512, signedWith, /^InvalidInputException.*512/],
    [
      "a connection's parameters",
      64 * KiB,
      (n) =>
        createConnection(
          daemon,
          apiKey("K", "v", {
            InvocationHttpParameters: { BodyParameters: [secret("k", text(n))] },
          }),
        ),
      /^Validation.*64 KiB/,
      256,
    ],
    ["an OAuth token", 16 * KiB, (n) => authorizeWith(text(n)), /^Error: DEAUTHORIZED/],
  ]);

  it("a webhook source's key is at 16 from below", async () => {
    await signedWith(16);
    await assert.rejects(signedWith(15), /^InvalidInputException.*16 to 512/);
  });

  it("the targets of one request is at 2 MiB, and their memory is given back", async () => {
    await assert.rejects(putTargets(2 * MiB + 1), /^Validation.*too large/);
    await putTargets(2 * MiB - 160 * KiB);
    await waitUntil("there is room again", () => createBus(daemon).catch(() => null));
  });

  itStaysWithin(daemon, BUDGET_BYTES / 2);
});

describe("the edge of the limit on", () => {
  const scope = suiteScope();

  /** Adds empty lines until the file is that long. */
  const padTo = (path, length) => appendFileSync(path, "\n".repeat(length - statSync(path).size));

  async function start(daemon, use = () => {}) {
    if (await daemon.tryStart()) throw new Error(daemon.stderr);
    await use();
    await daemon.stop();
  }

  function withMasterKey(name, fileBytes = KiB) {
    const daemon = daemonWithKeys(scope, name);
    padTo(daemon.keyring.fileOf(name), fileBytes);
    return start(daemon, () => createBus(daemon, sealedBy(name)));
  }

  const withPem = (which) => (length) => {
    const files = new Authority(scope).issue();
    padTo(files[which], length);
    return start(new Daemon(scope, { args: tlsArgs(files) }));
  };

  itHasEdges([
    ["a master key's name", 64, (n) => withMasterKey(text(n)), /64/],
    ["its file", 64 * KiB, (n) => withMasterKey("k", n), /larger than 64 KiB/],
    ["a certificate's file", 4 * MiB, withPem("certPath"), /\.crt is too large/],
    ["its key's file", 4 * MiB, withPem("keyPath"), /\.key is too large/],
  ]);
});
