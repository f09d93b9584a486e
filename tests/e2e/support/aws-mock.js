// Stands in for AWS's services where a test needs to choose the reply.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { Sha256 } from "@smithy/core/checksum";
import { SignatureV4 } from "@smithy/signature-v4";
import { uniqueName } from "./bus.js";
import { defer } from "./scope.js";

const AUTHORIZATION = /Credential=[^/]+\/\d+\/([^/]+)\/([^/]+)\/\S+ SignedHeaders=([^,]+),/;

/** Adds the call's `region` and `service`, and says whether the SDK would sign it the same. */
async function isSigned(call, credentials) {
  const { method, path, query, body, headers } = call;
  const [, region, service, names] = AUTHORIZATION.exec(headers.authorization);
  Object.assign(call, { region, service });
  const signed = Object.fromEntries(names.split(";").map((name) => [name, headers[name]]));
  const time = headers["x-amz-date"].replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:");
  const config = { credentials, region, service, sha256: Sha256, applyChecksum: false };
  const expected = await new SignatureV4(config).sign(
    { method, path, query, body, headers: signed },
    { signingDate: new Date(time) },
  );
  return expected.headers.authorization === headers.authorization;
}

/**
 * Returns its `url`, and `resource(answer)`, which gives a new `name` and the `calls` that mention
 * it. `answer(call)` returns `{status, headers, body}`, where the body may be a value for JSON. A
 * call has `method`, `path`, `query`, `headers`, `body`, `text`, `json` and `index`.
 */
export async function startAwsMock(scope, credentials) {
  const resources = [];
  const respond = async (request) => {
    const body = await buffer(request);
    const [path, search] = request.url.split("?");
    const query = Object.fromEntries(new URLSearchParams(search));
    const { method, headers } = request;
    const text = body.toString();
    const call = { method, path, query, headers, body, text };
    Object.defineProperty(call, "json", { get: () => JSON.parse(text) });
    if (!(await isSigned(call, credentials))) {
      return { status: 403, body: { __type: "InvalidSignatureException" } };
    }
    const { calls, answer } = resources.find(({ name }) => (path + text).includes(name));
    calls.push(Object.assign(call, { index: calls.length }));
    return (await answer(call)) ?? {};
  };
  const server = createServer(async (request, reply) => {
    const nothing = request.headers["x-amz-target"] ? {} : "";
    const { status = 200, headers, body = nothing } = await respond(request);
    reply.writeHead(status, headers).end(body.constructor === Object ? JSON.stringify(body) : body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(scope, () => server.close().closeAllConnections());

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    resource(answer = () => {}) {
      const resource = { name: `${uniqueName("mock")}-x`, calls: [], answer };
      resources.push(resource);
      return resource;
    },
  };
}
