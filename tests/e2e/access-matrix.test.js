// Every operation that the daemon has, as every kind of caller.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { before, describe, it } from "node:test";
import {
  Caller,
  LOCAL_TARGETS,
  createAccount,
  createKey,
  rootOf,
  updateKey,
} from "./support/accounts.js";
import { attempt } from "./support/attempts.js";
import { built, sharedDaemon } from "./support/daemon.js";
import { createEstate, ghostOf, surveyOf } from "./support/estate.js";
import { allow, deny, policy, putPolicy } from "./support/policies.js";
import {
  ANYONE,
  CLASSIC,
  GRANTABLE,
  OWN,
  OWNER,
  PIPES,
  QUEUES,
  ROOT,
  SAMPLES,
  SCHEMAS,
} from "./support/samples.js";

const those = (...kinds) => SAMPLES.filter(({ whose }) => kinds.includes(whose));
const inBothProtocols = (samples) => [
  ...samples,
  ...samples.filter(({ service }) => service === QUEUES).map((s) => ({ ...s, inQuery: true })),
];

/**
 * Tries the samples in turn, and reports all whose verdict does not match `expected(sample)`.
 * `caller` may be a function that gives one for each sample. Returns the text of the replies.
 */
async function sweep(caller, samples, estate, expected) {
  const surprises = [];
  let replies = "";
  for (const sample of samples) {
    const who = typeof caller === "function" ? await caller(sample) : caller;
    const { verdict, text } = await attempt(who, sample, estate);
    if (!expected(sample).test(verdict)) surprises.push(`${sample.name}: ${verdict}`);
    replies += text;
  }
  assert.deepEqual(surprises, []);
  return replies;
}

const ALLOWED = ({ mayFail }) => (mayFail ? /^(?!denied|AccessDenied)/ : /^allowed$/);
const DENIED = () => /^denied$/;
const KEPT_OUT = ({ hidden, acceptsMissing }) =>
  acceptsMissing ? /^allowed$/ : hidden ? /^(Resource)?NotFound: / : /^denied$/;

/** As sweep(), and expects the estate to be as it was. */
async function sweepInVain(caller, samples, estate, expected) {
  const before = await surveyOf(estate);
  const replies = await sweep(caller, inBothProtocols(samples), estate, expected);
  assert.deepEqual(await surveyOf(estate), before);
  return replies;
}

it("every operation has a sample request", () => {
  const served = execFileSync(built("tests/operations/operations"), { encoding: "utf8" });
  const sampled = new Set(SAMPLES.map(({ service, name }) => `${service} ${name}`));
  assert.deepEqual([...sampled].sort(), served.trim().split("\n").sort());
});

describe("every operation", () => {
  const daemon = sharedDaemon(LOCAL_TARGETS);
  let grantee, stranger, estate; // No test changes this estate.
  before(async () => {
    [grantee, stranger] = [await createAccount(daemon), await createAccount(daemon)];
    estate = await createEstate(daemon, grantee);
  });

  /** For sweep(): one key of that account, with `statementsFor(sample)` as its policy. */
  async function narrowed(account, statementsFor) {
    const key = await createKey(account, { UserName: "narrow" });
    return async (sample) => {
      await updateKey(key, { Policy: policy(...statementsFor(sample)) });
      return key;
    };
  }

  it("is refused without a signature", async () => {
    const nobody = Object.assign(estate.owner.via(daemon), { isUnsigned: true });
    await sweepInVain(nobody, SAMPLES, estate, () => /^MissingAuthenticationToken: /);
  });

  it("is refused to an unknown key, and to a wrong secret", async () => {
    const forged = (members) => new Caller(daemon, { ...estate.owner.key, ...members });
    const unknown = /^(UnrecognizedClient|InvalidClientTokenId): /;
    await sweepInVain(forged({ AccessKeyId: "NOSUCHKEY" }), SAMPLES, estate, () => unknown);
    const wrong = /^(InvalidSignature|SignatureDoesNotMatch): /;
    const SecretAccessKey = stranger.key.SecretAccessKey;
    await sweepInVain(forged({ SecretAccessKey }), SAMPLES, estate, () => wrong);
  });

  for (const [who, callerOf, kinds] of [
    ["a stranger", () => stranger, [GRANTABLE, OWNER, ROOT]],
    ["root", () => rootOf(daemon), [GRANTABLE, OWNER]],
  ]) {
    it(`on an account's resource is denied to ${who}`, async () => {
      await sweepInVain(callerOf(), those(...kinds), estate, KEPT_OUT);
    });

    it(`answers ${who} alike whether or not the resource exists`, async () => {
      const ghost = ghostOf(estate);
      const answers = async (subject) => {
        const answer = async (sample) => {
          const { text, resource } = await attempt(callerOf(), sample, subject);
          return `${sample.name}: ${text.replaceAll(resource, "IT")}`;
        };
        return Promise.all(those(GRANTABLE, OWNER).map(answer));
      };
      assert.deepEqual(await answers(estate), await answers(ghost));
    });

    it(`that lists or creates keeps ${who} to its own account`, async () => {
      const replies = await sweepInVain(callerOf(), those(OWN, ANYONE), estate, ALLOWED);
      assert.ok(replies.includes(callerOf().account));
      assert.ok(!replies.includes(estate.owner.account), replies);
    });
  }

  it("that is the owner's or root's is denied to a grantee of all actions", async () => {
    await sweepInVain(grantee, those(OWNER, ROOT), estate, KEPT_OUT);
  });

  it("that can be granted is allowed to that grantee", async () => {
    await sweep(grantee, those(GRANTABLE), await createEstate(daemon, grantee), ALLOWED);
  });

  it("that is granted is denied to the grantee's key whose own policy lacks it", async () => {
    const key = await createKey(grantee, { Policy: policy(allow(null, "sts:*")) });
    await sweepInVain(key, those(GRANTABLE), estate, DENIED);
  });

  it("is allowed to the owner, but for root's", async () => {
    const own = await createEstate(daemon, grantee);
    await sweepInVain(own.owner, those(ROOT), own, DENIED);
    await sweep(own.owner, those(ANYONE, OWN, GRANTABLE, OWNER), own, ALLOWED);
  });

  it("of root's is allowed to root", async () => {
    await sweep(rootOf(daemon), those(ROOT), await createEstate(daemon, grantee), ALLOWED);
  });

  it("of root's is denied to another account's key, whatever its policy says", async () => {
    const key = await createKey(stranger, { Policy: policy(allow(null, ["*", "trestle:*"])) });
    await sweepInVain(key, those(ROOT), estate, DENIED);
  });

  it("is denied to the owner's key whose policy allows nothing of use", async () => {
    const key = await createKey(estate.owner, { Policy: policy(allow(null, "s3:*")) });
    await sweepInVain(key, those(OWN, GRANTABLE, OWNER, ROOT), estate, DENIED);
    await sweep(key, those(ANYONE), estate, ALLOWED);
  });

  it("is denied to a key that lacks only its action", async () => {
    const allBut = ({ action }) => [allow(null, "*"), deny(null, action)];
    await sweep(await narrowed(estate.owner, allBut), those(OWN, GRANTABLE, OWNER), estate, DENIED);
    await sweep(await narrowed(rootOf(daemon), allBut), those(ROOT), estate, DENIED);
  });

  it("is allowed to a key that has only its action", async () => {
    const besides = {
      CreateSubscriber: ["iam:PassRole"],
      StartMessageMoveTask: ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:SendMessage"],
      CreateApiDestination: ["events:RetrieveConnectionCredentials"],
      SeekSubscriber: ["events:CreateSubscriber"],
    };
    const only = (sample) => [
      allow(null, [sample.action, ...(sample.besides ?? besides[sample.name] ?? [])]),
    ];
    const own = await createEstate(daemon, grantee);
    await sweep(await narrowed(own.owner, only), those(OWN, GRANTABLE, OWNER), own, ALLOWED);
    await sweep(await narrowed(rootOf(daemon), only), those(ROOT), own, ALLOWED);
  });

  it("on a bus or queue is denied to the owner's key by a Deny in its policy", async () => {
    const own = await createEstate(daemon, grantee);
    const key = await createKey(own.owner, {
      UserName: "banned",
      Policy: policy(allow(null, "*")),
    });
    for (const bus of [own.bus, own.spareBus, own.fedBus]) {
      await putPolicy(own.owner, bus, deny(key.arn, "*"));
    }
    for (const queue of [own.queue, own.dead, own.moving]) {
      await queue.set({ Policy: policy(deny(key.arn, "*")) });
    }
    const hasPolicy = (sample) =>
      ![CLASSIC, PIPES, SCHEMAS].includes(sample.service) &&
      !/:(subscriber|event-sourcev2|events-webhook)\//.test(sample.on(own, key).resource);
    await sweepInVain(key, those(GRANTABLE, OWNER).filter(hasPolicy), own, DENIED);
  });

  const FINDING = /^(ListEventBuses|DescribeEventBus|ListQueues|GetQueue(Url|Attributes))$/;
  const LOOKING =
    /^(Count|Describe|Diagnose|List(?!Fail|Unmatch|Undiscover|Contract)|Get(?!Secret)|Export|Search|Lookup|Trace|Test)/;
  const CONSUMING =
    /Subscriber|Failures|^Trace|Unmatched|^(Skip|Read)Events|^(Peek|Receive|Delete|Change)Message/;
  for (const [Preset, job, readsPayloads] of [
    ["publish-only", /^(Put(Raw|Partner)?Events|SendMessage)/, false],
    ["consume-only", CONSUMING, true],
    ["read-only", LOOKING, false],
  ]) {
    it(`is allowed to a ${Preset} key if it is its job, and else only if it looks`, async () => {
      const own = await createEstate(daemon, grantee);
      const key = await createKey(own.owner, { Preset });
      const isJob = ({ name }) => job.test(name) || FINDING.test(name);
      const samples = those(OWN, GRANTABLE, OWNER);
      const others = samples.filter((sample) => !isJob(sample) && !LOOKING.test(sample.name));
      await sweepInVain(key, [...others, ...those(ROOT)], own, DENIED);
      const replies = await sweep(key, samples.filter(isJob), own, ALLOWED);
      assert.equal(replies.includes(own.payload), readsPayloads);
    });
  }
});
