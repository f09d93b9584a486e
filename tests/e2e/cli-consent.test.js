// The question that comes on a terminal before a command destroys events.
import assert from "node:assert/strict";
import { it } from "node:test";
import { onTerminal, trestle } from "./support/cli.js";
import { startDaemon } from "./support/daemon.js";

it("destroys events only once a person at a terminal has said yes", async (t) => {
  const daemon = await startDaemon(t);
  for (const command of [
    "bus create orders",
    "queue create jobs",
    "queue send jobs one",
    "subscriber create billing --bus orders --target-queue jobs",
    "archive create all --bus default",
    'rule create large --pattern {"source":["shop"]}',
    "rule add-target large review --target-queue jobs",
  ]) {
    await trestle(daemon, command);
  }
  const refusals = ["n\n", "\n", "yess\n"];
  for (const [i, command] of [
    "rule remove-target large review",
    "archive delete all",
    "subscriber delete billing",
    "bus delete orders",
    "queue purge jobs",
    "queue delete jobs",
  ].entries()) {
    const { stdout } = await onTerminal(daemon, command, { typed: refusals[i % 3], status: 1 });
    assert.match(stdout, /cannot be undone\. \[y\/N\] [^]*nothing was changed/);
    if (command === "queue purge jobs") {
      assert.match((await trestle(daemon, "queue peek jobs")).stdout, /one/);
    }
    // Each of the others fails if its first run has deleted anything.
    const done = await (i % 2
      ? onTerminal(daemon, command, { typed: "Y\n" })
      : onTerminal(daemon, `${command} --yes`));
    assert.match(done.stdout, /Took the targets off|Deleted|Purged/);
  }
});
