// The table of settings, the config file, and `trestle config`. systemd.test.js has reloading.
import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { before, describe, it } from "node:test";
import { createBus } from "./support/bus.js";
import { json, saved, trestle } from "./support/cli.js";
import { Daemon, startDaemon } from "./support/daemon.js";
import { inProject } from "./support/scope.js";

const NO_BROKER = { url: "http://127.0.0.1:1" }; // These commands call none.
const config = (words, options) => trestle(NO_BROKER, ["config", ...words], options);

/** `[value, source]` for each setting that is not at its default. */
async function given(words, options) {
  const { Settings } = await json(NO_BROKER, ["config", "show", ...words], options);
  const set = Settings.filter(({ Source }) => Source !== "default");
  return Object.fromEntries(set.map(({ Name, Value, Source }) => [Name, [Value, Source]]));
}

describe("the table of settings", () => {
  let settings;
  before(async () => (settings = (await json(NO_BROKER, "config list")).Settings));

  it("is the one in the docs", () => {
    const rows = settings.map(({ Name, Takes, Default, Reloads, Meaning }) =>
      ["|", `\`${Name}\` |`, `${Takes} |`, `${Default} |`, Reloads ? "yes |" : "|", `${Meaning} |`],
    );
    const path = inProject("docs/configuration.md");
    const page = readFileSync(path, "utf8");
    const [, head, body] = /^(\| Setting \| Takes .*\n.*\n)((?:\|.*\n)*)/m.exec(page);
    const expected = rows.map((cells) => `${cells.join(" ")}\n`).join("");
    if (process.env.TRESTLE_REWRITE_DOCS) {
      writeFileSync(path, page.replace(head + body, () => head + expected));
    }
    assert.equal(body, expected, "TRESTLE_REWRITE_DOCS=1 makes this test rewrite the table");
  });

  it("gives serve its options and their help", async () => {
    const help = (await trestle(NO_BROKER, "serve --help")).stdout.replace(/\s+/g, " ");
    for (const { Name, Meaning } of settings) {
      assert.ok(help.includes(` --${Name} `) && help.includes(Meaning), Name);
    }
  });

  it("takes every line of the packaged file, also those in comments", async (t) => {
    const text = readFileSync(inProject("deploy/trestle.conf"), "utf8");
    const packaged = await given([inProject("deploy/trestle.conf")]);
    assert.deepEqual(packaged.listen, ["127.0.0.1:4590", "file"]);
    assert.deepEqual(packaged.keyring, ["credential:keyring", "file"]);
    const all = await given([saved(t, text.replace(/^#(?=\w)/gm, ""))]);
    assert.equal(Object.keys(all).length, text.match(/^#?[\w-]+ = /gm).length);
  });
});

describe("a value", { concurrency: true }, () => {
  it("comes from a flag, or else the environment, or else the file", async (t) => {
    const file = saved(t, "threads = 1\nidle-timeout = 1\nrequest-timeout = 1\ndata = here\n");
    const env = {
      TRESTLE_CONFIG: file,
      TRESTLE_THREADS: "2",
      TRESTLE_IDLE_TIMEOUT: "2",
      TRESTLE_REQUEST_TIMEOUT: "",
    };
    const { stdout } = await config(["show", "--threads", "3"], { env });
    const rows = stdout.split("\n").map((line) => line.split(/ {2,}/).join("|"));
    for (const row of [
      "threads|3|--threads",
      "idle-timeout|2|TRESTLE_IDLE_TIMEOUT",
      `request-timeout|1|${file}:3`,
      `data|${join(dirname(file), "here")}|${file}:4`,
      "listen|127.0.0.1:4590|default",
    ]) {
      assert.ok(rows.includes(row), `${row} is not in\n${stdout}`);
    }
  });

  it("is hidden if it is a secret", async (t) => {
    const file = saved(t, "peer-listen = 127.0.0.1:0\njoin = trestle_s3cret\n");
    assert.deepEqual((await given([file])).join, ["(hidden)", "file"]);
    const env = { TRESTLE_LISTEN: "127.0.0.1:0" };
    const { stderr } = await config(["check", file], { env, status: 1 });
    assert.match(stderr, /:2: join cannot be used: the join token is cut short/);
    assert.doesNotMatch(stderr, /s3cret/);
  });

  it("reaches the daemon, whose running does not fail a check", async (t) => {
    const file = saved(t, "region = eu-north-1\n");
    const daemon = await startDaemon(t, { args: ["--config", file] });
    assert.match(await createBus(daemon), /^arn:aws:events:eu-north-1:/);
    const env = { TRESTLE_DATA: daemon.data, TRESTLE_LISTEN: `127.0.0.1:${daemon.port}` };
    assert.equal((await config(["check", file], { env })).stdout, `${file} is valid.\n`);
  });

  it("stops a start if it is bad, even where a flag overrides it", async (t) => {
    const args = ["--config", saved(t, "\nthreads = 257\n"), "--threads", "1"];
    const daemon = new Daemon(t, { args });
    const stderr = await daemon.startRefused({}, 2);
    assert.match(stderr, /file:2: threads must be a whole number from 1 to 256, not '257'/);
    assert.ok(!existsSync(daemon.data));
  });

  it("is not tried if it is a credential, which systemd keeps from ExecReload=", async (t) => {
    const file = saved(t, "keyring = credential:keyring\nlisten = 127.0.0.1:0\n");
    const env = { CREDENTIALS_DIRECTORY: file };
    const { Valid, Unchecked } = await json(NO_BROKER, ["config", "check", file], { env });
    assert.deepEqual([Valid, Unchecked], [true, ["keyring"]]);
  });

  it("is refused in a misspelt variable", async (t) => {
    const env = { TRESTLE_IDLE_TIMOUT: "5" };
    const { stderr } = await config(["check", saved(t, "#\n")], { env, status: 1 });
    assert.match(stderr, /TRESTLE_IDLE_TIMOUT; did you mean TRESTLE_IDLE_TIMEOUT\?/);
  });

  it("is tried by a check, which names every one that cannot be used", async (t) => {
    const lines = ["data = file/d", "tls-cert = none", "tls-key = none", "targets = file"];
    const unmade = ["log-groups = logs", "keyring = keys"];
    const file = saved(t, ["listen = 127.0.0.1:0", ...lines, ...unmade].join("\n"));
    const { Valid, Problems } = await json(NO_BROKER, ["config", "check", file], { status: 1 });
    assert.equal(Valid, false);
    const places = Problems.map((text) => /:(\d: \S+) cannot be used: /.exec(text)[1]);
    assert.deepEqual(places, ["2: data", "3: tls-cert", "5: targets"]);
    assert.deepEqual(readdirSync(dirname(file)), ["file"]);
  });
});

describe("a config file as people save it", { concurrency: 2 }, () => {
  const PLAIN = "threads = 3\nallow-plain-http = yes\ndata = /srv/my événts\n";
  const utf16 = Buffer.from(`\ufeff${PLAIN}`, "utf16le");

  for (const [how, content] of Object.entries({
    "by Notepad": `\ufeff${PLAIN.replaceAll("\n", "\r\n").trimEnd()}`,
    "with stray spaces, blank lines and comments":
      "\n \t\n  # a\n\tthreads=3 # b\n; c\nallow-plain-http\t =  yes \t\n\n data = /srv/my événts  \n",
    "with quotes": `threads = "3"\nallow-plain-http = 'yes' # a\ndata = "/srv/my événts"\n`,
    "with other spellings": "--threads=3\nAllow_Plain_HTTP = yes\nDATA = /srv/my événts\n",
  })) {
    it(`gives the same ${how}`, async (t) => {
      assert.deepEqual(await given([saved(t, content)]), {
        data: ["/srv/my événts", "file"],
        "allow-plain-http": ["yes", "file"],
        threads: ["3", "file"],
      });
    });
  }

  for (const [content, message] of [
    [utf16, /file is UTF-16 or binary; save it as UTF-8/],
    [Buffer.from(PLAIN, "latin1"), /:3: this is not UTF-8/],
    [`# Mine\r${PLAIN.replaceAll("\n", "\r")}`, /:1: a CR alone does not end a line/],
    ["\n", /file is empty/],
    [`${PLAIN}Threads = 3\n`, /:4: threads is set again, after line 1/],
    [`${PLAIN}idle-timout = 5\n`, /:4: unknown setting 'idle-timout'; did you mean 'idle-timeout'/],
    ["[trestle]\nthreads = 3\n", /:1: the file has no \[sections\]/],
    ["threads: 3\n", /:1: expected NAME = VALUE/],
    ["threads =\n", /:1: threads has no value/],
    ["idle-timeout = 60s\n", /:1: idle-timeout must be a whole number from 1 to 86400, not '60s'/],
    ['data = "/srv\n', /:1: the closing quote is missing/],
    ["data = \u201c/srv\u201d\n", /:1: it has a curly quote/],
    ["data =\u00a0/srv\n", /:1: it has a special space, U\+00A0/],
    ["data = ~/events\n", /:1: data is not expanded as a shell would/],
  ]) {
    it(`is refused with ${message.source.replaceAll("\\", "")}`, async (t) => {
      assert.match((await config(["check", saved(t, content)], { status: 1 })).stderr, message);
    });
  }
});
