// The files that commands take, saved as people really save them.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createBus, jsonEntry, publish, uniqueName } from "./support/bus.js";
import { fails, json, saved, trestle } from "./support/cli.js";
import { ACCOUNT } from "./support/client.js";
import { sharedDaemon } from "./support/daemon.js";
import { createQueue } from "./support/queue.js";

const HARMLESS = {
  "as Notepad does": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`,
  "with blank lines and stray spaces": (text) => `\n ${text.replaceAll("\n", " \t\n\n  ")}`,
  "with no last newline": (text) => text.trimEnd(),
};
const REFUSED = [
  [(text) => Buffer.from(`\ufeff${text}`, "utf16le"), /UTF-16.*save it as UTF-8/],
  [(text) => Buffer.from(text, "latin1"), /not (valid )?UTF-8/],
];

const pretty = (value) => `${JSON.stringify(value, null, 2)}\n`;
const PATTERN = pretty({ café: [1] });

describe("files that people have saved", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  /** `command` ends where the file's name goes. `check` gets its JSON. `text` is not ASCII. */
  async function tryEach(t, text, command, check, { input, status = 1 } = {}) {
    for (const [how, save] of Object.entries(HARMLESS)) {
      await check(await json(daemon, `${command()} ${saved(t, save(text))}`, { input }), how);
    }
    for (const [save, cause] of REFUSED) {
      await fails(daemon, `${command()} ${saved(t, save(text))}`, cause, { input, status });
    }
  }

  it("gives import the same events", async (t) => {
    const [from, to] = [await createBus(daemon), await createBus(daemon)];
    await publish(daemon, from, [jsonEntry(1), jsonEntry("café", { group: "g" })]);
    const { stdout: text } = await trestle(daemon, `export ${from}`);
    for (const [how, save] of Object.entries(HARMLESS)) {
      const bus = await createBus(daemon);
      await trestle(daemon, `import ${bus} ${saved(t, save(text))}`);
      const again = await trestle(daemon, `read ${bus} --group g`);
      assert.equal(again.stdout, '"café"\n', how);
    }
    for (const [save, cause] of REFUSED) {
      await fails(daemon, `import ${to} ${saved(t, save(text))}`, cause);
    }
  });

  it("gives a subscriber the same filter", async (t) => {
    const [bus, queue] = [await createBus(daemon), await createQueue(daemon)];
    const create = () =>
      `subscriber create ${uniqueName("s")} --bus ${bus} --target-queue ${queue.arn} --filter`;
    const check = ({ FilterConfiguration }, how) =>
      assert.equal(FilterConfiguration.Filters[0].Pattern, '{"café":[1]}', how);
    await tryEach(t, PATTERN, create, check, { status: 2 });
  });

  it("gives match the same pattern", async (t) => {
    const check = ({ Result }, how) => assert.equal(Result, true, how);
    await tryEach(t, PATTERN, () => "match --file", check, { input: '{"café":1}', status: 2 });
  });

  it("gives eval the same expression", async (t) => {
    const check = (result, how) => assert.equal(result, "1é", how);
    await tryEach(t, '1 &\n"é"\n', () => "eval --file", check, { status: 2 });
  });

  it("gives a bus the same policy", async (t) => {
    const bus = await createBus(daemon);
    const Principal = { AWS: ACCOUNT };
    const Statement = [{ Effect: "Allow", Principal, Action: "events:PutEvents", Resource: bus }];
    const policy = { Id: "café", Version: "2012-10-17", Statement };
    const check = async (_, how) =>
      assert.deepEqual(JSON.parse((await trestle(daemon, `bus policy ${bus}`)).stdout), policy, how);
    await tryEach(t, pretty(policy), () => `bus policy ${bus} --set`, check);
  });

  it("gives a contract the same schema", async (t) => {
    const bus = await createBus(daemon);
    const schema = { title: "café", type: "object" };
    const approve = () => `contract approve ${bus} --source shop --type t --file`;
    const check = ({ Schema }, how) => assert.deepEqual(JSON.parse(Schema), schema, how);
    await tryEach(t, pretty(schema), approve, check);
  });
});
