// `trestle match`, which needs no daemon.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { describe, it } from "node:test";
import { saved } from "./support/cli.js";
import { TRESTLE } from "./support/daemon.js";
import { temporaryFolder } from "./support/scope.js";

const PATTERN = '{"source": ["shop"], "detail-type": ["order.created"]}';
const GOOD = '{"source": "shop", "detail-type": "order.created"}';
const TYPO = '{"source": "shop", "detail-type": "order.crated"}';
const REASON = 'detail-type is "order.crated"; the pattern wants "order.created"';
const BOM = "\ufeff";

function match(input, ...args) {
  const run = spawnSync(TRESTLE, ["match", ...args], { input, encoding: "utf8" });
  return { status: run.status, stdout: run.stdout, stderr: run.stderr };
}

function assertInvalid(run, reason) {
  assert.match(run.stderr, reason);
  assert.deepEqual([run.status, run.stdout], [2, ""]);
}

describe("trestle match", () => {
  it("answers with its exit status alone", () => {
    assert.deepEqual(match(GOOD, PATTERN), { status: 0, stdout: "", stderr: "" });
    assert.deepEqual(match(TYPO, PATTERN), { status: 1, stdout: "", stderr: "" });
  });

  it("says which field failed", () => {
    assert.deepEqual(match(TYPO, "--explain", PATTERN), {
      status: 1,
      stdout: `${REASON}\n`,
      stderr: "",
    });
    assert.equal(match(GOOD, "--explain", PATTERN).stdout, "The event matches.\n");
    assert.match(
      match('{"c": 1}', "-e", '{"$or": [{"a": [1], "b": [1]}, {"c": [1], "d": [1]}]}').stdout,
      /^The closest .*\nd is missing; the pattern wants 1\n$/,
    );
  });

  it("reports as JSON", () => {
    const run = match(TYPO, "--json", PATTERN);
    assert.equal(run.status, 1);
    assert.deepEqual(JSON.parse(run.stdout), {
      Result: false,
      Mismatches: [{ Field: "detail-type", Reason: REASON }],
    });
    assert.deepEqual(JSON.parse(match(GOOD, "--json", PATTERN).stdout), {
      Result: true,
      Mismatches: [],
    });
  });

  it("keeps control characters from the terminal, and cuts long values", () => {
    const key = "\u001b[2J\u009b";
    const event = JSON.stringify({ [key]: key + "é".repeat(5000) });
    for (const option of ["--explain", "--json"]) {
      const { stdout } = match(event, option, JSON.stringify({ [key]: [1] }));
      assert.match(stdout, /é\.\.\.; the pattern wants 1/u);
      assert.doesNotMatch(stdout.trimEnd(), /[\p{Cc}\ufffd]/u);
      assert.ok(stdout.length < 400);
    }
  });

  it("compares numbers by value, whatever their size", () => {
    assert.equal(match('{"n": 3.0e2}', '{"n": [300]}').status, 0);
    assert.equal(match('{"n": 1e999}', '{"n": [{"numeric": [">", 5]}]}').status, 0);
  });

  it("reads files as Windows saves them", (t) => {
    const windows = (json) =>
      BOM + `${JSON.stringify(JSON.parse(json), null, 2)}\n`.replaceAll("\n", "\r\n");
    const file = saved(t, windows(PATTERN));
    assert.equal(match(windows(GOOD), "--file", file).status, 0);
    assert.equal(match(windows(TYPO), "-e", "-f", file).stdout, `${REASON}\n`);

    const longest = `{"a":[1]${"\r\n".repeat(4087)}}\r\n`;
    assert.equal(match('{"a":1}', "-f", saved(t, BOM + longest)).status, 0);

    const utf16 = (text) => Buffer.from(BOM + text, "utf16le");
    assertInvalid(match(GOOD, "-f", saved(t, utf16(PATTERN))), /\/file is UTF-16/);
    assertInvalid(match(utf16(GOOD), PATTERN), /standard input is UTF-16/);
  });

  it("refuses a bad pattern with the reason", () => {
    assertInvalid(
      match(GOOD, '{"source": "shop"}'),
      /Event pattern is not valid\. Reason: "source" must be an object or an array/,
    );
    assertInvalid(match(GOOD, "{source: [1]}"), /Invalid JSON: .* at byte 1/);
    assertInvalid(match(GOOD, `[${PATTERN}]`), /Filter is not an object/);
  });

  it("refuses a bad event with the reason", () => {
    assertInvalid(match("", PATTERN), /no event on standard input/);
    assertInvalid(match('{"source":', PATTERN), /the event is not valid JSON/);
    assertInvalid(match(`${GOOD}\n${GOOD}\n`, PATTERN), /the event is not valid JSON/);
    assertInvalid(match("[".repeat(100000) + "]".repeat(100000), PATTERN), /1,?000/);
  });

  it("wants exactly one pattern", (t) => {
    assertInvalid(match(GOOD), /either PATTERN or --file/);
    assertInvalid(match(GOOD, PATTERN, "-f", saved(t, PATTERN)), /either PATTERN or --file/);
    assertInvalid(match(GOOD, "-f", join(temporaryFolder(t), "none")), /cannot open .*none/);
  });
});
