// HAProxy, running deploy/haproxy.cfg.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { reserveAddress } from "./address.js";
import { saved } from "./cli.js";
import { defer, inProject } from "./scope.js";
import { send } from "./signed.js";
import { waitUntil } from "./wait.js";

/** As in scripts/lib/packages.sh. */
const PATH = `${process.env.PATH}:/usr/sbin:${inProject(".deps/haproxy/usr/sbin")}`;

/** The example, with these addresses for those of its `bind` and `server` lines. */
function exampleWith(addresses) {
  const left = [...addresses];
  const example = readFileSync(inProject("deploy/haproxy.cfg"), "utf8");
  const swapped = example.replace(/^(\s*(?:bind|server \S+)) \S+/gm, (_, start) => {
    assert.ok(left.length > 0, "The example has too many addresses");
    return `${start} ${left.shift()}`;
  });
  assert.deepEqual(left, [], "The example has too few addresses");
  return swapped;
}

/** Balances over three servers with a `url`. Returns its own `url`, and its growing `log`. */
export async function startHaproxy(scope, servers) {
  const listen = await reserveAddress();
  const file = saved(scope, exampleWith([listen, ...servers.map(({ url }) => new URL(url).host)]));
  const child = spawn("haproxy", ["-db", "-f", file], {
    stdio: ["ignore", "ignore", "pipe"],
    env: { PATH },
  });
  const proxy = { url: `http://${listen}`, log: "" };
  child.stderr.setEncoding("utf8").on("data", (text) => (proxy.log += text));
  child.on("error", ({ message }) => (proxy.log += `${message}; scripts/test installs it`));
  const closed = new Promise((resolve) => child.on("close", resolve));
  defer(scope, () => child.kill("SIGKILL") && closed);

  await waitUntil("HAProxy passes requests on", async () => {
    assert.equal(child.exitCode, null, `HAProxy did not start: ${proxy.log}`);
    return (await send(proxy, { path: "/ready" }).catch(() => null))?.status === 200;
  });
  return proxy;
}
