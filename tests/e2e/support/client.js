// The stock SDK, pointed at a daemon on this machine.
import { EventBridgeV2 } from "@aws-sdk/client-eventbridgev2";

export const REGION = "us-east-1";
export const ACCOUNT = "000000000000";
export const ROOT_KEY = {
  accessKeyId: "TESTROOTACCESSKEY001",
  secretAccessKey: "test-root-secret-0123456789abcdefghijklm",
};

// The developer's own AWS settings must reach neither a client here nor a child process.
for (const name of Object.keys(process.env)) {
  if (name.startsWith("AWS_")) delete process.env[name];
}
Object.assign(process.env, {
  AWS_CONFIG_FILE: "/dev/null",
  AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  AWS_EC2_METADATA_DISABLED: "true",
});

/** Any SDK's settings. It makes one attempt per call, so that no retry hides a fault. */
export function sdkConfig({ url, credentials = ROOT_KEY }) {
  return { endpoint: url, region: REGION, credentials: { ...credentials }, maxAttempts: 1 };
}

/** `config` overrides anything. */
export const sdkClient = (url, config) => new EventBridgeV2({ ...sdkConfig({ url }), ...config });

/**
 * Gives a function that keeps one client, made by `create(config)`, for each run of a daemon and
 * for each Caller. The clients follow a moved clock.
 */
export function clientsOf(create) {
  const clients = new WeakMap();
  return (caller) => {
    if (!clients.has(caller.client)) {
      const client = create(sdkConfig(caller));
      const get = () => caller.clockOffsetMs?.() ?? 0;
      Object.defineProperty(client.config, "systemClockOffset", { get, set() {} });
      clients.set(caller.client, client);
    }
    return clients.get(caller.client);
  };
}

/** The environment in which a child process, such as a CLI, talks to `url` as root. */
export function clientEnvironment(url) {
  return {
    ...process.env,
    AWS_ENDPOINT_URL: url,
    AWS_ACCESS_KEY_ID: ROOT_KEY.accessKeyId,
    AWS_SECRET_ACCESS_KEY: ROOT_KEY.secretAccessKey,
    AWS_REGION: REGION,
    AWS_DEFAULT_REGION: REGION,
  };
}
