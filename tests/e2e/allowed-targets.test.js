// What accounts other than root may call. Every target here is a webhook of the test's own;
// tests/unit/broker/allow_list_test.c covers other addresses, without connecting.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { createAccount } from "./support/accounts.js";
import { createBus, roleArn, subscribe } from "./support/bus.js";
import { Daemon, startDaemon } from "./support/daemon.js";
import { refused } from "./support/expect.js";
import { IN_TURN, atFirst, publishInOrder } from "./support/route.js";
import { Controls, retrying } from "./support/subscriber.js";
import { waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

/** With one loop, all subscribers could share connections. */
const allowing = (list) => ({ args: ["--threads", "1", "--allow-targets", list] });
const only = (webhook) => allowing(`127.0.0.1:${webhook.port}`);
const denied = (promise) => refused(promise, "AccessDenied", /--allow-targets/);

async function route(caller, url, input) {
  const bus = await createBus(caller);
  const arn = await subscribe(caller, bus, url, { ...IN_TURN, ...input });
  const put = (...values) => publishInOrder(caller, bus, values);
  return { controls: new Controls(caller, arn), put };
}

describe("an account other than root", { concurrency: true }, () => {
  it("may call nothing by default", async (t) => {
    const [daemon, webhook] = [await startDaemon(t), await startWebhook(t)];
    const account = await createAccount(daemon);
    await denied(route(account, webhook.url));
    await denied(route(account, webhook.url.replace("127.0.0.1", "localhost")));
    await (await route(daemon, webhook.url)).put("root's");
    assert.deepEqual(await webhook.waitForDelivered(1), ["root's"]);
  });

  it("may call what is listed, and is neither retargeted nor redirected elsewhere", async (t) => {
    const elsewhere = await startWebhook(t);
    const redirect = { status: 307, headers: { Location: elsewhere.url } };
    const listed = await startWebhook(t, atFirst(redirect));
    const account = await createAccount(await startDaemon(t, only(listed)));
    await denied(route(account, elsewhere.url));
    const { controls, put } = await route(account, listed.url);
    await denied(controls.set({ TargetArn: elsewhere.url }));
    await put("a");
    assert.deepEqual(await listed.waitForDelivered(1), ["a"]);
    assert.equal(listed.calls.length, 2);
    assert.deepEqual(elsewhere.calls, []);
  });

  it("loses nothing while its target is off the list, whatever root has open", async (t) => {
    const [webhook, other] = [await startWebhook(t), await startWebhook(t)];
    const daemon = await startDaemon(t, only(webhook));
    const account = await createAccount(daemon);
    const urls = [webhook.url, webhook.url.replace("127.0.0.1", "localhost")];
    const routes = [];
    for (const url of urls) routes.push(await route(account, url, retrying(0)));

    await daemon.restart(only(other));
    for (const url of urls) await (await route(daemon, url)).put("root's");
    await webhook.waitForDelivered(2);
    for (const { controls, put } of routes) {
      await put("held");
      const why = await waitUntil("a call fails", async () => (await controls.status()).LastError);
      assert.match(why, /ACCESS_DENIED.*--allow-targets/);
      const InvokeConfiguration = { RoleArn: roleArn(account.account), HttpParameters: {} };
      await denied(controls.update({ InvokeConfiguration }));
    }
    assert.equal(webhook.calls.length, 2);

    await daemon.restart(allowing("127.0.0.0/8"));
    const held = () => webhook.delivered.filter((value) => value === "held");
    await waitUntil("both events have come", () => held().length === 2);
  });

  it("is given no list that the daemon does not understand", async (t) => {
    const stderr = await new Daemon(t, allowing("127.0.0.1,http://a.example")).startRefused({}, 2);
    assert.match(stderr, /--allow-targets has 'http:\/\/a.example', which is a URL/);
  });
});
