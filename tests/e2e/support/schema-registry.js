// The Schemas API, through its stock SDK and without it.
import { Schemas } from "@aws-sdk/client-schemas";
import { ACCOUNT, REGION, clientsOf } from "./client.js";
import { restRequest } from "./pipes.js";

export const schemas = clientsOf((config) => new Schemas(config));

export const schemasArn = (path, account = ACCOUNT) =>
  `arn:aws:schemas:${REGION}:${account}:${path}`;

export const draft4 = (schema) => ({ Type: "JSONSchemaDraft4", Content: JSON.stringify(schema) });

/** A signed request for an operation and its input, as signedRequest() gives one. */
export function schemasRequest(caller, operation, input) {
  const { RegistryName, SchemaName, DiscovererId, resourceArn, query, ...members } = input;
  const registry = `/v1/registries/name/${RegistryName}`;
  const schema = `${registry}/schemas/name/${SchemaName}`;
  const discoverer = `/v1/discoverers/id/${DiscovererId}`;
  const tags = `/tags/${encodeURIComponent(resourceArn)}`;
  const [method, path] = {
    CreateRegistry: ["POST", registry],
    DescribeRegistry: ["GET", registry],
    UpdateRegistry: ["PUT", registry],
    DeleteRegistry: ["DELETE", registry],
    ListRegistries: ["GET", "/v1/registries"],
    CreateSchema: ["POST", schema],
    DescribeSchema: ["GET", schema],
    UpdateSchema: ["PUT", schema],
    DeleteSchema: ["DELETE", schema],
    DeleteSchemaVersion: ["DELETE", `${schema}/version/1`],
    ExportSchema: ["GET", `${schema}/export`],
    ListSchemaVersions: ["GET", `${schema}/versions`],
    ListSchemas: ["GET", `${registry}/schemas`],
    SearchSchemas: ["GET", `${registry}/schemas/search`],
    GetDiscoveredSchema: ["POST", "/v1/discover"],
    CreateDiscoverer: ["POST", "/v1/discoverers"],
    ListDiscoverers: ["GET", "/v1/discoverers"],
    DescribeDiscoverer: ["GET", discoverer],
    UpdateDiscoverer: ["PUT", discoverer],
    DeleteDiscoverer: ["DELETE", discoverer],
    StartDiscoverer: ["POST", `${discoverer}/start`],
    StopDiscoverer: ["POST", `${discoverer}/stop`],
    TagResource: ["POST", tags],
    UntagResource: ["DELETE", tags],
    ListTagsForResource: ["GET", tags],
  }[operation];
  const body = Object.keys(members).length ? JSON.stringify(members) : "";
  return restRequest(caller, method, path, { query, body, signingName: "schemas" });
}
