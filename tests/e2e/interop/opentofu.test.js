// The example in deploy/opentofu, with OpenTofu and the stock AWS provider.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { it } from "node:test";
import { promisify } from "node:util";
import { classic } from "../support/classic.js";
import { fromLines } from "../support/cli.js";
import { ACCOUNT, REGION, ROOT_KEY } from "../support/client.js";
import { startDaemon } from "../support/daemon.js";
import { Queue, sqs } from "../support/queue.js";
import { defer, inProject, temporaryFolder } from "../support/scope.js";
import { PATIENCE_MS, waitUntil } from "../support/wait.js";

const TOFU = process.env.TRESTLE_TOFU;
const EXAMPLE = inProject("deploy/opentofu");

/** A proxy that lets nothing through. Go programs use one for every host but loopback. */
async function startDeadEnd(t) {
  const requests = [];
  const server = createServer((socket) =>
    socket.on("error", () => {}).once("data", (data) => {
      requests.push(String(data).split("\r")[0]);
      socket.destroy();
    }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => server.close());
  return { requests, url: `http://127.0.0.1:${server.address().port}` };
}

/** Runs `tofu` on a copy of the example, with nothing of this process's environment. */
function tofuRunner(t, daemon, proxy) {
  const cwd = temporaryFolder(t);
  for (const file of ["main.tf", "provider.tf"]) cpSync(join(EXAMPLE, file), join(cwd, file));
  const mirror = `filesystem_mirror { path = ${JSON.stringify(join(TOFU, "plugins"))} }`;
  writeFileSync(join(cwd, ".tofurc"), `provider_installation {\n${mirror}\n}\n`);
  const env = {
    HOME: cwd,
    HTTP_PROXY: proxy.url,
    HTTPS_PROXY: proxy.url,
    AWS_ACCESS_KEY_ID: ROOT_KEY.accessKeyId,
    AWS_SECRET_ACCESS_KEY: ROOT_KEY.secretAccessKey,
    AWS_REGION: REGION,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_MAX_ATTEMPTS: "2",
    GOGC: "400", // The provider otherwise spends a third of its time collecting garbage.
    TF_CLI_ARGS: "-no-color",
    TF_INPUT: "0",
    TF_VAR_endpoint: daemon.url,
  };
  const options = { cwd, env, timeout: 6 * PATIENCE_MS };
  return async (...args) =>
    (await promisify(execFile)(join(TOFU, "bin/tofu"), args, options)).stdout;
}

/** Places two orders, and expects an alert for only the second. */
async function assertThreshold(daemon, total) {
  const Entries = [total - 1, total].map((total) => ({
    ...{ EventBusName: "shop", Source: "shop", DetailType: "OrderPlaced" },
    Detail: JSON.stringify({ order: `n${total}`, total }),
  }));
  assert.equal((await classic(daemon).putEvents({ Entries })).FailedEntryCount, 0);
  const alerts = new Queue(daemon, "alerts");
  const { Body } = await waitUntil("an alert arrives", async () =>
    (await alerts.receive()).find(({ Body }) => !Body.includes("nightly")),
  );
  assert.deepEqual(JSON.parse(Body), { text: `Order n${total} of ${total} reaches ${total}` });
  await alerts.call("purgeQueue");
}

const skip = !TOFU && "run scripts/test --interop";

it("OpenTofu applies, changes and destroys the example, and sees no drift", { skip }, async (t) => {
  const daemon = await startDaemon(t);
  const proxy = await startDeadEnd(t);
  const tofu = tofuRunner(t, daemon, proxy);
  const events = classic(daemon);
  const assertNoChanges = async (...args) => {
    const plan = await tofu("plan", ...args);
    assert.match(plan, /^No changes\./m, plan);
  };

  await tofu("init");
  assert.match(await tofu("apply", "-auto-approve"), /11 added, 0 changed, 0 destroyed/);
  await assertThreshold(daemon, 100);
  await assertNoChanges();

  const changes = ["-var=large_total=500", "-var=keep_days=3"];
  assert.match(await tofu("apply", "-auto-approve", ...changes), /0 added, 4 changed, 0 destroyed/);
  await assertThreshold(daemon, 500);
  await assertNoChanges(...changes);

  const archive = await events.describeArchive({ ArchiveName: "shop" });
  assert.deepEqual([archive.EventCount, archive.RetentionDays], [4, 3]);
  const log = readFileSync(`${daemon.data}-logs/${ACCOUNT}/+shop+large-orders.jsonl`, "utf8");
  assert.deepEqual(fromLines(log).map(({ message }) => message.detail.total), [100, 500]);

  assert.match(await tofu("destroy", "-auto-approve", ...changes), /11 destroyed/);
  assert.deepEqual((await events.listEventBuses({})).EventBuses.map(({ Name }) => Name), ["default"]);
  assert.deepEqual((await events.listRules({})).Rules, []);
  assert.deepEqual((await events.listArchives({})).Archives, []);
  assert.equal((await sqs(daemon).listQueues({})).QueueUrls, undefined);
  assert.deepEqual(proxy.requests, []);
});
