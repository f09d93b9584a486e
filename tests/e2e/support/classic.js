// The classic EventBridge API through its stock SDK: connections and API destinations.
import { EventBridge } from "@aws-sdk/client-eventbridge";
import { uniqueName } from "./bus.js";
import { clientsOf } from "./client.js";
import { members, refusalsWith } from "./expect.js";
import { startWebhook } from "./webhook.js";

export const classic = clientsOf((config) => new EventBridge(config));

export const faulted = refusalsWith(() => 400);
export const invalid = (promise, message) => faulted(promise, "Validation", message);
export const missing = (promise, message) => faulted(promise, "ResourceNotFound", message);

/** These three give a connection's type and AuthParameters, with `more` of the latter. */
export const basic = (Username, Password, more) => ({
  AuthorizationType: "BASIC",
  AuthParameters: { BasicAuthParameters: { Username, Password }, ...more },
});

export const apiKey = (ApiKeyName, ApiKeyValue, more) => ({
  AuthorizationType: "API_KEY",
  AuthParameters: { ApiKeyAuthParameters: { ApiKeyName, ApiKeyValue }, ...more },
});

export const oauth = (AuthorizationEndpoint, ClientSecret = "client-secret", more = {}) => ({
  AuthorizationType: "OAUTH_CLIENT_CREDENTIALS",
  AuthParameters: {
    OAuthParameters: {
      ...{ AuthorizationEndpoint, HttpMethod: "POST", ...more },
      ClientParameters: { ClientID: "client", ClientSecret },
    },
  },
});

export const plain = (Key, Value) => ({ Key, Value, IsValueSecret: false });
export const secret = (Key, Value) => ({ Key, Value, IsValueSecret: true });

/** These two return the reply, with the `Name`. */
export async function createConnection(caller, input = apiKey("X-Key", "key-value")) {
  const request = { Name: uniqueName("connection"), ...input };
  return { Name: request.Name, ...members(await classic(caller).createConnection(request)) };
}

export async function createDestination(caller, { ConnectionArn }, InvocationEndpoint, input) {
  const Name = input?.Name ?? uniqueName("destination");
  const request = { Name, ConnectionArn, InvocationEndpoint, HttpMethod: "POST", ...input };
  return { Name, ...members(await classic(caller).createApiDestination(request)) };
}

export const tokenReply = (access_token, expires_in = 3600) => ({
  status: 200,
  body: JSON.stringify({ access_token, token_type: "Bearer", expires_in }),
});

/** A webhook that gives out `token-1`, `token-2` and so on. */
export function startTokenServer(scope, lifetimeS) {
  return startWebhook(scope, ({ index }) => tokenReply(`token-${index + 1}`, lifetimeS));
}
