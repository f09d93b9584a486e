// What a person at a terminal gets: completion in a real bash, the man page, tables and progress.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, it } from "node:test";
import { setTimeout } from "node:timers/promises";
import { createBus, jsonEntry, publish, range } from "./support/bus.js";
import { saved, startRelay, trestle } from "./support/cli.js";
import { clientEnvironment } from "./support/client.js";
import { TRESTLE, sharedDaemon } from "./support/daemon.js";
import { temporaryFolder } from "./support/scope.js";
import { PATIENCE_MS } from "./support/wait.js";

const ERASE_LINE = "\r\x1b[K";

/** Runs a program that finds `trestle` on its path, and has no terminal but any that it makes. */
async function run(server, [program, ...args], input = "", cwd) {
  const env = {
    ...clientEnvironment(server.url),
    PATH: `${dirname(TRESTLE)}:${process.env.PATH}`,
    SHELL: "/bin/sh",
    TERM: "xterm",
    HISTFILE: "",
    INPUTRC: "/dev/null",
  };
  const child = spawn(program, args, { env, cwd, detached: true, timeout: PATIENCE_MS });
  child.stdin.end(input);
  const [stdout, stderr, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

const onTerminal = (server, command) => run(server, ["script", "-qec", command, "/dev/null"]);

describe("the command line on a terminal", () => {
  const daemon = sharedDaemon();

  it("completes commands, options, choices, files and names in bash", async (t) => {
    await createBus(daemon, { Name: "orders" });
    const folder = temporaryFolder(t);
    writeFileSync(join(folder, "my events.jsonl"), "");
    const cases = [
      ["subs\tcr\t", "subscriber create"],
      ["help bus rot\t", "help bus rotate-key"],
      ["--wait 3 bus create x --ret\t", "--wait 3 bus create x --retention-days"],
      ["bus share x --access=sub\t", "bus share x --access=subscribe"],
      ["import ord\tmy\t", "import orders my events.jsonl"],
      ["subscriber create s --bus ord\t", "subscriber create s --bus orders"],
      ["bus describe none\t", "bus describe none"],
    ];
    // Ctrl-A goes to the start of the line, so that it is printed instead of run.
    const keys = cases.map(([typed]) => `trestle ${typed}\x01echo \n`).join("");
    const shell = ["bash", "--noprofile", "--norc", "-i"];
    const lines = await run(daemon, shell, `source <(trestle completion bash)\n${keys}`, folder);
    assert.deepEqual(
      lines.trimEnd().split("\n"),
      cases.map(([, line]) => `trestle ${line}`),
    );
  });

  it("has a man page with every command, in which mandoc finds no fault", async () => {
    const { stdout: page } = await trestle(daemon, "manual");
    assert.equal(await run(daemon, ["mandoc", "-T", "lint", "-W", "warning"], page), "");
    const shown = (await run(daemon, ["mandoc", "-T", "ascii"], page)).replace(/.[\b]/g, "");
    for (const part of ["trestle import BUS [FILE]", "--from-line N", `'{"order": 1}' --group`]) {
      assert.ok(shown.includes(part), part);
    }
  });

  it("aligns a table by the columns that its text takes, and obeys none of it", async () => {
    const bus = await createBus(daemon);
    const shown = {
      "e\u0301": "e\u0301          ",
      注文: "注文       ",
      "🎉": "🎉         ",
      "\x1b[2J": "\\x1b[2J    ",
      "abc\u202e": "abc\\u202e  ",
    };
    for (const source of Object.keys(shown)) {
      await trestle(daemon, ["contract", "approve", bus, "--source", source, "--type", "t"]);
    }
    const { stdout } = await trestle(daemon, `contract describe ${bus}`);
    assert.ok(stdout.includes("\nSOURCE     TYPE"), stdout);
    for (const cell of Object.values(shown)) assert.ok(stdout.includes(`\n${cell}t `), stdout);
  });

  it("keeps an export's control characters from a terminal", async () => {
    const bus = await createBus(daemon);
    await publish(daemon, bus, [jsonEntry("\x9b2J")]);
    assert.match(await onTerminal(daemon, `trestle export ${bus}`), /"Data":"\\u009b2J"/);
  });

  it("shows progress on long work and takes it away again, but only there", async (t) => {
    const slow = await startRelay(t, daemon, (n) => n % 3 === 2 && setTimeout(300));
    const file = saved(t, range(250).join("\n"));
    const command = `publish ${await createBus(daemon)} --file ${file}`;
    const lines = (await onTerminal(slow, `trestle ${command}`)).split(ERASE_LINE);
    assert.match(lines.at(-2), /^Publishing: \d+.bytes \(100%\), \d.*\/s$/);
    assert.match(lines.at(-1), /^Published 250 events/);
    assert.equal((await trestle(slow, command)).stderr, "");
  });
});
