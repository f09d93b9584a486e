// Connections and API destinations as resources, and the classic API's wire.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  LOCAL_TARGETS,
  createAccount,
  createKey,
  describeAccount,
  updateAccount,
} from "./support/accounts.js";
import { createBus, range, subscribe } from "./support/bus.js";
import {
  apiKey,
  basic,
  classic,
  createConnection,
  createDestination,
  faulted,
  oauth,
  plain,
  secret,
  startTokenServer,
  tokenReply,
} from "./support/classic.js";
import { sharedDaemon } from "./support/daemon.js";
import { assertSince, constraint, errorOf, members, refused } from "./support/expect.js";
import { allow, policy } from "./support/policies.js";
import { callJson } from "./support/queue-wire.js";
import { sqs } from "./support/queue.js";
import { call, callTrestle } from "./support/signed.js";
import { gate, waitUntil } from "./support/wait.js";
import { startWebhook } from "./support/webhook.js";

const UNCALLED = "http://127.0.0.1:9/uncalled";

describe("the classic API", () => {
  const daemon = sharedDaemon({ args: [...LOCAL_TARGETS.args, "--threads", "1"] });
  const api = () => classic(daemon);
  const describeConnection = async ({ Name }) => members(await api().describeConnection({ Name }));
  const stateOf = async ({ Name }) =>
    (await api().describeApiDestination({ Name })).ApiDestinationState;

  it("speaks JSON 1.1, signed for events, and names what it does not serve", async () => {
    const headers = {
      "content-type": "application/x-amz-json-1.1",
      "x-amz-target": "AWSEvents.DescribeConnection",
    };
    const send = (input, signingName) => callJson(daemon, "", input, { headers, signingName });
    const reply = await send({ Name: "none" }, "events");
    assert.equal(reply.status, 400);
    assert.equal(reply.headers["content-type"], "application/x-amz-json-1.1");
    assert.ok(reply.headers["x-amzn-requestid"]);
    assert.deepEqual(reply.json, {
      __type: "ResourceNotFoundException",
      message: "Connection none does not exist.",
    });
    assert.match((await send({}, "sqs")).json.message, /scoped to the service 'events'/);
    assert.equal((await send(Buffer.from("{"), "events")).json.__type, "SerializationException");
    await faulted(api().listEndpoints({}), "UnknownOperation", /ListEndpoints/);
    const inCbor = call(daemon, "ListConnections", {}, { service: "AWSEvents" });
    await refused(inCbor, "UnknownOperation");
    const rule = "have value less than or equal to 100";
    await faulted(
      api().listConnections({ Limit: 101 }),
      "Validation",
      constraint("limit", rule, 101),
    );
  });

  it("reads a connection back as it was written, less its secrets", async () => {
    const start = Date.now();
    const parameters = (hidden) => ({
      HeaderParameters: [plain("X-B", "b"), secret("X-A", hidden), { Key: "X-C", Value: "c" }],
      QueryStringParameters: [secret("key", hidden)],
      BodyParameters: [],
    });
    const input = basic("ann", "pass:word", { InvocationHttpParameters: parameters("hidden") });
    const made = await createConnection(daemon, { ...input, Description: "ours" });
    const id = /^arn:aws:events:us-east-1:0{12}:(connection\/[\w-]+\/[-0-9a-f]{36})$/.exec(
      made.ConnectionArn,
    )[1];
    assert.equal(made.ConnectionState, "AUTHORIZED");
    assertSince(made.CreationTime, start - 1);
    const shown = basic("ann", undefined, { InvocationHttpParameters: parameters() });
    assert.deepEqual(await describeConnection(made), {
      ...made,
      ...JSON.parse(JSON.stringify(shown)),
      Description: "ours",
      LastAuthorizedTime: made.CreationTime,
      SecretArn: `arn:aws:secretsmanager:us-east-1:000000000000:secret:events!${id}`,
    });
    const again = createConnection(daemon, { ...input, Name: made.Name });
    await faulted(again, "ResourceAlreadyExists", `Connection ${made.Name} already exists.`);
  });

  it("updates, deauthorizes and deletes a connection, and its destination follows", async () => {
    const InvocationHttpParameters = { HeaderParameters: [plain("X-A", "a")] };
    const made = await createConnection(daemon, basic("ann", "one", { InvocationHttpParameters }));
    const { Name } = made;
    const destination = await createDestination(daemon, made, UNCALLED);
    const update = (input) => api().updateConnection({ Name, ...input });
    await update({ AuthParameters: { BasicAuthParameters: { Username: "bob" } } });
    assert.deepEqual((await describeConnection(made)).AuthParameters, {
      BasicAuthParameters: { Username: "bob" },
      InvocationHttpParameters,
    });
    await faulted(update({ AuthorizationType: "API_KEY" }), "Validation", /needs ApiKeyAuth/);
    await update(apiKey("X-Key", "two"));
    assert.deepEqual((await describeConnection(made)).AuthParameters, {
      ApiKeyAuthParameters: { ApiKeyName: "X-Key" },
      InvocationHttpParameters,
    });

    assert.equal((await api().deauthorizeConnection({ Name })).ConnectionState, "DEAUTHORIZED");
    assert.equal((await update({ Description: "still" })).ConnectionState, "DEAUTHORIZED");
    assert.equal((await describeConnection(made)).AuthParameters, undefined);
    assert.equal(await stateOf(destination), "INACTIVE");
    await faulted(update(apiKey("X-Key")), "Validation", /ApiKeyValue/);
    assert.equal((await update(apiKey("X-Key", "three"))).ConnectionState, "AUTHORIZED");
    assert.equal(await stateOf(destination), "ACTIVE");

    assert.equal((await api().deleteConnection({ Name })).ConnectionState, "DELETING");
    await faulted(describeConnection(made), "ResourceNotFound");
    await createConnection(daemon, { ...basic("ann", "one"), Name });
    assert.equal(await stateOf(destination), "INACTIVE");
  });

  it("loses neither of two updates that cross", async () => {
    const made = await createConnection(daemon, basic("ann", "one"));
    const changes = [{ Description: "new" }, basic("bob")];
    await Promise.all(changes.map((c) => api().updateConnection({ Name: made.Name, ...c })));
    const { Description, AuthParameters } = await describeConnection(made);
    assert.deepEqual([Description, AuthParameters.BasicAuthParameters.Username], ["new", "bob"]);
  });

  it("refuses by name what it cannot honour, and repeats no secret", async () => {
    const connectivity = { ResourceParameters: { ResourceConfigurationArn: "" } };
    const good = basic("ann", "hush");
    const sending = (InvocationHttpParameters) => basic("a", "hush", { InvocationHttpParameters });
    for (const [input, message] of [
      [{ ...good, KmsKeyIdentifier: "alias/k" }, /^KmsKeyIdentifier/],
      [{ ...good, InvocationConnectivityParameters: connectivity }, /^InvocationConnectivityP/],
      [basic("a", "hush", { ConnectivityParameters: connectivity }), /^ConnectivityParameters/],
      [{ ...good, AuthorizationType: "API_KEY" }, /^BasicAuthParameters is not for/],
      [basic("a:b", "hush"), /basicAuthParameters.username/],
      [basic("a", "hush\r\nX: y"), /basicAuthParameters.password/],
      [apiKey("Host", "hush"), /must not set Host/],
      [sending({ HeaderParameters: [secret("X", "hush\n")] }), /headerParameters.1.member.value/],
      [sending({ HeaderParameters: [secret("authorization", "hush")] }), /already sets/],
      [sending({ BodyParameters: [secret("a", "hush"), plain("a", "")] }), /already sets/],
      [sending({ BodyParameters: [secret("a", "hush".repeat(17_000))] }), /64 KiB/],
      [oauth("ftp://127.0.0.1/hush", "hush"), /^AuthorizationEndpoint must be an http/],
      [oauth(UNCALLED, "hush", { HttpMethod: undefined }), /HttpMethod/],
      [oauth(daemon.url, "hush"), /^AuthorizationEndpoint must not be the broker's own port/],
    ]) {
      const error = await faulted(createConnection(daemon, input), "Validation", message);
      assert.doesNotMatch(error.message, /hush/);
    }
  });

  it("asks for a token as the OAuth parameters say", async (t) => {
    const server = await startTokenServer(t);
    const fields = { grant_type: "client_credentials", client_id: "client", client_secret: "a&b" };
    const parsed = (text) => Object.fromEntries(new URLSearchParams(text));
    const ask = async (more) => {
      const made = await createConnection(daemon, oauth(server.url, "a&b", more));
      assert.equal(made.ConnectionState, "AUTHORIZED");
      return { made, ...server.calls.at(-1) };
    };
    const OAuthHttpParameters = {
      HeaderParameters: [plain("X-Tenant", "t")],
      QueryStringParameters: [secret("q", "1 2")],
      BodyParameters: [plain("scope", "read write")],
    };
    const form = await ask({ OAuthHttpParameters });
    assert.deepEqual(
      [form.method, form.url, form.headers["x-tenant"]],
      ["POST", "/hook?q=1%202", "t"],
    );
    assert.equal(form.headers["content-type"], "application/x-www-form-urlencoded");
    assert.deepEqual(parsed(form.text), { ...fields, scope: "read write" });
    assert.deepEqual((await describeConnection(form.made)).AuthParameters.OAuthParameters, {
      ...{ AuthorizationEndpoint: server.url, HttpMethod: "POST" },
      ClientParameters: { ClientID: "client" },
      OAuthHttpParameters: {
        ...OAuthHttpParameters,
        QueryStringParameters: [{ Key: "q", IsValueSecret: true }],
      },
    });

    const get = await ask({ HttpMethod: "GET" });
    assert.deepEqual([get.method, parsed(get.url.split("?")[1])], ["GET", fields]);
    const HeaderParameters = [plain("Content-Type", "application/json")];
    const put = await ask({ HttpMethod: "PUT", OAuthHttpParameters: { HeaderParameters } });
    assert.deepEqual([put.method, put.json], ["PUT", fields]);
  });

  it("says why an OAuth connection got no token, and tries again at an update", async (t) => {
    const body = JSON.stringify({ error: "invalid_client", error_description: "not hush" });
    const server = await startWebhook(t, () => ({ status: 401, body }));
    const made = await createConnection(daemon, oauth(server.url, "hush"));
    assert.equal(made.ConnectionState, "DEAUTHORIZED");
    const failed = await describeConnection(made);
    assert.match(failed.StateReason, /no OAuth token: HTTP status 401, invalid_client$/);
    assert.equal(failed.LastAuthorizedTime, undefined);

    const retry = async (answer) => {
      server.answer = () => answer;
      await api().updateConnection({ Name: made.Name });
      return describeConnection(made);
    };
    for (const answer of [200, tokenReply("two\r\nlines"), tokenReply(7)]) {
      assert.match((await retry(answer)).StateReason, /no usable access_token/);
    }
    const { ConnectionState, StateReason } = await retry(tokenReply("good"));
    assert.deepEqual([ConnectionState, StateReason], ["AUTHORIZED", undefined]);
  });

  it("does not bring back a connection that was deauthorized during a token call", async (t) => {
    const server = await startTokenServer(t);
    const { Name } = await createConnection(daemon, oauth(server.url));
    const held = gate();
    server.answer = () => held;
    const AuthParameters = { OAuthParameters: { HttpMethod: "PUT" } };
    const update = errorOf(api().updateConnection({ Name, AuthParameters }));
    await waitUntil("it asks for a token", () => server.calls.length === 2);
    await api().deauthorizeConnection({ Name });
    held.open(tokenReply("late"));
    assert.match((await update).message, /needs OAuthParameters with ClientParameters/);
    assert.equal((await describeConnection({ Name })).ConnectionState, "DEAUTHORIZED");
  });

  it("bounds the token calls that one account's requests wait for", async (t) => {
    const held = gate();
    const [slow, quick] = [await startWebhook(t, () => held), await startTokenServer(t)];
    const owner = await createAccount(daemon);
    const waiting = range(16).map(() => createConnection(owner, oauth(slow.url)));
    await slow.waitForCalls(16);
    await faulted(createConnection(owner, oauth(quick.url)), "Throttling", /Nothing was stored/);
    assert.equal((await createConnection(daemon, oauth(quick.url))).ConnectionState, "AUTHORIZED");
    held.open(tokenReply("token"));
    await Promise.all(waiting);
    assert.equal((await createConnection(owner, oauth(quick.url))).ConnectionState, "AUTHORIZED");
  });

  it("creates, updates and deletes an API destination", async () => {
    const [first, second] = [await createConnection(daemon), await createConnection(daemon)];
    const made = await createDestination(daemon, first, `${UNCALLED}/*`, { Description: "" });
    const { Name } = made;
    assert.match(made.ApiDestinationArn, /:api-destination\/[\w-]+\/[-0-9a-f]{36}$/);
    const written = {
      ...{ ...made, Description: "", ConnectionArn: first.ConnectionArn },
      ...{ InvocationEndpoint: `${UNCALLED}/*`, HttpMethod: "POST" },
    };
    assert.deepEqual(members(await api().describeApiDestination({ Name })), written);
    const change = { ConnectionArn: second.ConnectionArn, InvocationRateLimitPerSecond: 7 };
    const { LastModifiedTime } = await api().updateApiDestination({ Name, ...change });
    const changed = members(await api().describeApiDestination({ Name }));
    assert.deepEqual(changed, { ...written, ...change, LastModifiedTime });
    const own = api().updateApiDestination({ Name, InvocationEndpoint: daemon.url });
    await faulted(own, "Validation", /^InvocationEndpoint must not be the broker's own port/);
    await api().deleteApiDestination({ Name });
    const gone = `API destination ${Name} does not exist.`;
    await faulted(api().deleteApiDestination({ Name }), "ResourceNotFound", gone);
  });

  it("lists in name order, by page and filter, and counts toward MaxResources", async () => {
    const owner = await createAccount(daemon);
    await updateAccount(owner, { Quotas: { MaxResources: 5 } });
    const named = (Name) => createConnection(owner, { ...basic("a", "b"), Name });
    const made = await Promise.all(["b2", "a", "b1"].map(named));
    await Promise.all(
      range(2).map((n) => createDestination(owner, made[n], UNCALLED, { Name: `d${n}` })),
    );
    await faulted(named("c"), "LimitExceeded", /MaxResources/);
    assert.equal((await describeAccount(owner)).Resources, 5);
    await classic(owner).deauthorizeConnection({ Name: "b1" });

    const list = async (input) => {
      const { Connections, NextToken } = await classic(owner).listConnections(input);
      return [Connections.map(({ Name }) => Name), NextToken];
    };
    const [names, NextToken] = await list({ Limit: 2 });
    assert.deepEqual(names, ["a", "b1"]);
    assert.deepEqual(await list({ NextToken }), [["b2"], undefined]);
    assert.deepEqual(await list({ NamePrefix: "b", ConnectionState: "AUTHORIZED" }), [
      ["b2"],
      undefined,
    ]);
    assert.deepEqual(await list({ NamePrefix: "z" }), [[], undefined]);
    await faulted(list({ NextToken, ConnectionState: "AUTHORIZED" }), "Validation", /NextToken/);
    const { ConnectionArn } = made[1];
    const { ApiDestinations } = await classic(owner).listApiDestinations({ ConnectionArn });
    assert.deepEqual(
      ApiDestinations.map(({ Name }) => Name),
      ["d1"],
    );
  });

  it("keeps an account to its own connections and destinations, and to allowed hosts", async () => {
    const roots = await createConnection(daemon);
    const { ApiDestinationArn } = await createDestination(daemon, roots, UNCALLED);
    const other = await createAccount(daemon);
    await faulted(createDestination(other, roots, UNCALLED), "ResourceNotFound");
    const bus = await createBus(other);
    await refused(subscribe(other, bus, ApiDestinationArn), "InvalidInput", /must match/);
    const unlisted = createDestination(other, await createConnection(other), "http://127.0.0.2:9/");
    await faulted(unlisted, "AccessDenied", /--allow-targets.*InvocationEndpoint/);
  });

  it("gives no token call to a host that the account may not call", async (t) => {
    const server = await startWebhook(t, () => tokenReply("token"), "127.0.0.2");
    const unlisted = createConnection(await createAccount(daemon), oauth(server.url));
    await faulted(unlisted, "AccessDenied", /--allow-targets.*AuthorizationEndpoint/);
    assert.equal(server.calls.length, 0);
  });

  it("lets a key direct a connection's secrets only if it may retrieve them", async (t) => {
    const [home, elsewhere] = [await startTokenServer(t), await startTokenServer(t)];
    const owner = await createAccount(daemon);
    const [kept, lent] = [
      await createConnection(owner, oauth(home.url)),
      await createConnection(owner),
    ];
    const [fixed, free] = await Promise.all(
      [kept, lent].map((c) => createDestination(owner, c, UNCALLED)),
    );
    const key = await createKey(owner, {
      Policy: policy(allow(null, ["events:Create*", "events:Update*"]), {
        ...allow(null, "events:RetrieveConnectionCredentials"),
        Resource: lent.ConnectionArn,
      }),
    });
    const client = classic(key);
    const moved = { OAuthParameters: { AuthorizationEndpoint: elsewhere.url } };
    for (const attempt of [
      () => createDestination(key, kept, elsewhere.url),
      () => client.updateApiDestination({ Name: fixed.Name, InvocationEndpoint: elsewhere.url }),
      () => client.updateApiDestination({ Name: free.Name, ConnectionArn: kept.ConnectionArn }),
      () => client.updateConnection({ Name: kept.Name, AuthParameters: moved }),
    ]) {
      await faulted(attempt(), "AccessDenied", /events:RetrieveConnectionCredentials/);
    }
    assert.equal(elsewhere.calls.length, 0);
    await createDestination(key, lent, elsewhere.url);
    await client.updateApiDestination({ Name: fixed.Name, InvocationRateLimitPerSecond: 1 });
    await client.updateConnection({ Name: kept.Name, ...oauth(home.url, "rotated") });
  });

  it("shows neither kind to the other APIs", async () => {
    const made = await createConnection(daemon);
    const { ApiDestinationArn } = await createDestination(daemon, made, UNCALLED);
    for (const arn of [made.ConnectionArn, ApiDestinationArn]) {
      for (const attempt of [
        () => daemon.client.tagResource({ ResourceArn: arn, Tags: { a: "b" } }),
        () => daemon.client.getResourcePolicy({ ResourceArn: arn }),
        () => daemon.client.revokeResource({ Arn: arn }),
        () => daemon.client.deleteEventBus({ EventBusArn: arn }),
        () => callTrestle(daemon, "RotateDataKey", { ResourceArn: arn }),
        () => sqs(daemon).listMessageMoveTasks({ SourceArn: arn }),
      ]) {
        assert.match((await errorOf(attempt())).name, /^(Invalid|ResourceNotFound)/);
      }
    }
    assert.deepEqual((await describeConnection(made)).LastModifiedTime, made.LastModifiedTime);
  });
});
