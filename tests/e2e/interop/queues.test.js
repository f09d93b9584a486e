// Debian's boto3 and Celery as clients of queues.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { sharedDaemon } from "../support/daemon.js";
import { NEEDS_PROGRAMS } from "../support/programs.js";
import { Queue } from "../support/queue.js";
import { pythonStarter } from "./system-python.js";

describe("Debian's Python", { concurrency: true }, () => {
  const daemon = sharedDaemon();

  it("uses queues through boto3", NEEDS_PROGRAMS, async (t) => {
    const run = pythonStarter(t, daemon)("-m", "unittest", "--verbose", "boto3_queues");
    const { stdout, stderr } = await run.finished();
    assert.match(stderr, /^Ran [1-9]\d* tests/m);
    t.diagnostic(stdout.trim());
  });

  it("runs Celery tasks: at once, after a countdown, and again", NEEDS_PROGRAMS, async (t) => {
    const python = pythonStarter(t, daemon);
    const worker = python("-m", "celery", "--app=celery_tasks", "worker", "--concurrency=2");
    const caller = python("-c", "import celery_tasks; celery_tasks.call_all()");
    const { stdout } = await caller.finished().catch((cause) => {
      throw new Error(`The worker said: ${worker.stderr}`, { cause });
    });

    const { sums, waited, retries } = JSON.parse(stdout);
    assert.deepEqual(sums, [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22]);
    assert.ok(waited >= 1, `The countdown took ${waited} s`);
    assert.equal(retries, 2);

    const queue = new Queue(daemon, "celery");
    await queue.waitForCounts({ visible: 0, inFlight: 0 });
    assert.equal((await queue.attributes()).VisibilityTimeout, "1800");
    worker.child.kill("SIGTERM");
    assert.doesNotMatch((await worker.finished()).stderr, /ERROR|CRITICAL|Traceback/);
  });
});
