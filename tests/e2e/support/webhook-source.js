// Webhook event sources, and their senders.
import assert from "node:assert/strict";
import { SecretsManager } from "@aws-sdk/client-secrets-manager";
import { createBus, readData, roleArn } from "./bus.js";
import { sdkConfig } from "./client.js";
import { send } from "./signed.js";
import { createSource } from "./sources.js";

/** An AuthConfiguration each. */
export const tokenAuth = (SecretValue) => ({
  StaticTokenAuthConfiguration: { TokenHttpHeader: "X-Token", ...(SecretValue && { SecretValue }) },
});
export const basicAuth = (members = {}) => ({ BasicHttpAuthConfiguration: members });
export const hmacAuth = (form, more) => ({ HmacAuthConfiguration: { ...form, ...more } });

/** A Configuration. */
export const webhookEvents = ({ account }, AuthConfiguration, more) => ({
  WebhookEventsConfiguration: { AuthConfiguration, RoleArn: roleArn(account), ...more },
});

/** Makes one call with the stock client of Secrets Manager. */
export function callSecrets(caller, method, input) {
  const client = new SecretsManager({
    ...sdkConfig(caller),
    systemClockOffset: caller.clockOffsetMs?.() ?? 0,
  });
  return client[method](input).finally(() => client.destroy());
}

/** It stays good across restarts of its `owner`'s daemon. */
class WebhookSource {
  constructor(owner, bus, { EventSourceArn, EventSourceDetails }) {
    const { WebhookUrl, SecretArn } = EventSourceDetails.WebhookDetails;
    Object.assign(this, { owner, bus, arn: EventSourceArn, url: WebhookUrl, secretArn: SecretArn });
    this.path = new URL(WebhookUrl).pathname;
  }

  call(method, input) {
    return this.owner.client[method]({ EventSourceArn: this.arn, ...input });
  }

  rotate(Credential, ClientToken) {
    return this.call("rotateWebhookCredentials", { Credential, ClientToken });
  }

  async secret(input) {
    const request = { SecretId: this.secretArn, ...input };
    return (await callSecrets(this.owner, "getSecretValue", request)).SecretString;
  }

  /** Expects that `status`, and a message that matches `why`. Returns the reply's members. */
  async post(headers, { body = "{}", status = 200, why, at = this.owner, ...request } = {}) {
    const reply = await send(at, { method: "POST", path: this.path, headers, body, ...request });
    assert.equal(reply.status, status, reply.body.toString());
    assert.equal(reply.headers["content-type"], "application/json");
    const members = JSON.parse(reply.body);
    if (why) assert.match(members.message, why);
    return members;
  }

  postToken(token, options) {
    return this.post({ "X-Token": token }, options);
  }

  data() {
    return readData(this.owner, this.bus);
  }
}

/** On a new bus, unless it is given one. `more` goes in its WebhookEventsConfiguration. */
export async function createWebhookSource(owner, auth, { bus, input, ...more } = {}) {
  bus ??= await createBus(owner);
  const reply = await createSource(owner, bus, webhookEvents(owner, auth, more), input);
  return new WebhookSource(owner, bus, reply);
}
