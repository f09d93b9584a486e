// The operations in docs/compatibility.md, against the daemon's tables and the stock SDKs.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { describe, it } from "node:test";
import { EventBridge } from "@aws-sdk/client-eventbridge";
import { EventBridgeV2 } from "@aws-sdk/client-eventbridgev2";
import { Pipes } from "@aws-sdk/client-pipes";
import { Schemas } from "@aws-sdk/client-schemas";
import { SecretsManager } from "@aws-sdk/client-secrets-manager";
import { SQS } from "@aws-sdk/client-sqs";
import { STS } from "@aws-sdk/client-sts";
import { sdkConfig } from "./support/client.js";
import { built, sharedDaemon } from "./support/daemon.js";
import { errorOf } from "./support/expect.js";
import { inProject } from "./support/scope.js";

/** By the names in the page. `code` is that of a refusal, if it is not the usual one. */
const APIS = {
  EventBridgeV2: { service: "AWSEventsV2", Client: EventBridgeV2 },
  "EventBridge (classic)": { service: "AWSEvents", Client: EventBridge },
  Pipes: { service: "Pipes", Client: Pipes },
  Schemas: { service: "Schemas", Client: Schemas },
  SQS: { service: "AmazonSQS", Client: SQS },
  STS: { service: "AWSSecurityTokenServiceV20110615", Client: STS, code: "InvalidAction" },
  "Secrets Manager": { service: "secretsmanager", Client: SecretsManager },
  "Trestle's own": { service: "Trestle" },
};

/** What the SDKs need to make a path. They ignore members that an operation lacks. */
const INPUT = {
  ...{ RegistryName: "r", SchemaName: "s", SchemaVersion: "1", Language: "Go1" },
  ...{ DiscovererId: "d", ResourceArn: "arn:aws:schemas:::registry/r" },
};

const methodOf = (name) => name[0].toLowerCase() + name.slice(1);

function readPage() {
  const page = readFileSync(inProject("docs/compatibility.md"), "utf8");
  const [, table] = page.match(/^\| API \| Served \| Refused \|\n.*\n((?:\|.*\n)+)/m);
  const namesIn = (cell) => cell.match(/\w+/g) ?? [];
  return table.trimEnd().split("\n").map((row) => {
    const [, api, served, refused] = row.split("|");
    const name = api.replace(/\[(.*)\]\(.*?\)/, "$1").trim();
    return { name, served: namesIn(served), refused: namesIn(refused), ...APIS[name] };
  });
}

describe("the list of operations", () => {
  const daemon = sharedDaemon();
  const rows = readPage();

  it("has every API, and as served exactly what the daemon's tables have", () => {
    assert.deepEqual(rows.map(({ name }) => name), Object.keys(APIS));
    const tables = execFileSync(built("tests/operations/operations"), { encoding: "utf8" });
    assert.deepEqual(
      rows.flatMap(({ service, served }) => served.map((name) => `${service} ${name}`)).sort(),
      tables.trimEnd().split("\n").sort(),
    );
  });

  for (const { name, served, refused, Client, code } of rows.filter(({ Client }) => Client)) {
    it(`has all that the SDK has for ${name}, and the rest is refused by name`, async () => {
      const methods = Object.getOwnPropertyNames(Client.prototype).filter(
        (method) => !/^(constructor$|paginate|waitUntil)/.test(method),
      );
      assert.deepEqual([...served, ...refused].map(methodOf).sort(), methods.sort());

      const client = new Client(sdkConfig(daemon));
      for (const operation of refused) {
        const error = await errorOf(client[methodOf(operation)]({ ...INPUT }));
        assert.match(error.message, RegExp(`^The operation ${operation} of \\w+ is not supported`));
        assert.equal(error.name, code ?? "UnknownOperationException");
      }
    });
  }
});
