// Making a sample's request in its own protocol, and saying in a word how it went.
import { parseXML } from "@aws-sdk/xml-builder";
import { pipesRequest } from "./pipes.js";
import { parseDenial } from "./policies.js";
import { formOf, jsonRequest, queryRequest } from "./queue-wire.js";
import { schemasRequest } from "./schema-registry.js";
import { CLASSIC, IDENTITY, PIPES, QUEUES, SCHEMAS, SECRETS } from "./samples.js";
import { decode, send, signedRequest } from "./signed.js";

function requestFor(caller, { service, name, inQuery }, input) {
  if (service === IDENTITY) {
    return queryRequest(caller, name, { Version: "2011-06-15" }, { signingName: "sts" });
  }
  if (service === PIPES) return pipesRequest(caller, name, input);
  if (service === SCHEMAS) return schemasRequest(caller, name, input);
  if (service === CLASSIC || service === SECRETS) {
    const headers = {
      "content-type": "application/x-amz-json-1.1",
      "x-amz-target": `${service}.${name}`,
    };
    const signingName = service === CLASSIC ? "events" : service;
    return jsonRequest(caller, name, input, { headers, signingName });
  }
  if (service !== QUEUES) return signedRequest(caller, name, input, { service });
  if (inQuery) return queryRequest(caller, name, formOf(name, input), { toQueue: true });
  return jsonRequest(caller, name, input);
}

function errorIn({ headers, body }) {
  if (/xml/.test(headers["content-type"])) {
    const { Code, Message } = parseXML(body.toString()).ErrorResponse.Error;
    return { code: Code, message: Message };
  }
  if (/json/.test(headers["content-type"])) {
    const { Code, Message, __type = Code, message = Message } = JSON.parse(body);
    return { code: headers["x-amzn-query-error"]?.split(";")[0] ?? __type, message };
  }
  const { __type, Message } = decode(body);
  return { code: __type.split("#")[1], message: Message };
}

/**
 * Returns the reply's `text` and `requestId`, the `resource` that the request was about, and a
 * `verdict`. That is "allowed"; "denied", if the reply names the caller, the action and the resource; or else the
 * error's code, without its suffix, and message. A caller that `isUnsigned` sends no signature.
 */
export async function attempt(caller, sample, estate) {
  const { resource, orResource, input } = sample.on(estate, caller);
  const request = await requestFor(caller, sample, input);
  if (caller.isUnsigned) delete request.headers.authorization;
  const reply = await send(caller, request);
  const text = reply.body.toString("latin1");
  const requestId = reply.headers["x-amzn-requestid"];
  if (reply.status < 300) return { verdict: "allowed", text, resource, requestId };

  const error = errorIn(reply);
  const code = error.code.replace(/Exception$/, "");
  const status = [CLASSIC, SECRETS].includes(sample.service) ? 400 : 403;
  const named = code === "AccessDenied" && reply.status === status && parseDenial(error.message);
  const isProper =
    named?.principal === caller.arn &&
    named.action === sample.action &&
    (!resource || [resource, orResource].includes(named.resource));
  const verdict = isProper ? "denied" : `${code}: ${error.message}`;
  return { verdict, text: error.message, resource, requestId };
}
