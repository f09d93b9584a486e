// Sample requests about EventBridgeV2's buses and subscribers.
import { randomUUID } from "node:crypto";
import { jsonEntry, roleArn, subscriberInput, uniqueName } from "../bus.js";
import { ACCOUNT } from "../client.js";
import { allow, policy } from "../policies.js";
import { queueArn } from "../queue.js";
import { STOPPED } from "../route.js";
import { EVENTS, GRANTABLE, HIDDEN, OWN, OWNER, TRESTLE } from "./rows.js";
import { by, everything, futureArn, samplesOf } from "./rows.js";

const bus = (estate) => by("EventBusArn", estate.bus);
const spareBus = (estate) => by("EventBusArn", estate.spareBus);
const busAsResource = (estate) => by("ResourceArn", estate.bus);
const subscriber = (estate) => by("SubscriberArn", estate.subscriber);
const subscriberAsResource = (estate) => by("ResourceArn", estate.subscriber);
const event = (estate) => ({ ...by("EventId", estate.eventId), orResource: estate.bus });
const ALL = { All: true };

function newBus(estate, caller) {
  const Name = uniqueName("bus");
  return { resource: futureArn(caller, "event-busv2", Name), Name, ClientToken: randomUUID() };
}

function newSubscriber(estate, caller) {
  const InvokeConfiguration = { RoleArn: roleArn(caller.account) };
  const input = { InvokeConfiguration, ...STOPPED, ClientToken: randomUUID() };
  const request = subscriberInput(estate.bus, queueArn("inbox", caller.account), input);
  return { ...request, orResource: futureArn(caller, "subscriber", request.Name) };
}

const ABOUT_BUSES = {
  [EVENTS]: [
    ["CreateEventBus", OWN, newBus],
    ["ListEventBuses", OWN, everything],
    ["ListSubscribers", OWN, everything],
    ["DescribeEventBus", GRANTABLE, bus],
    ["UpdateEventBus", OWNER, bus, { Description: "changed" }],
    ["PutEvents", GRANTABLE, bus, { Entries: [{ Source: "s", DetailType: "t", Detail: "{}" }] }],
    ["PutRawEvents", GRANTABLE, bus, { Entries: [jsonEntry("added")] }],
    ["CreateSubscriber", GRANTABLE, bus, newSubscriber],
    ["DescribeSubscriber", OWNER, subscriber],
    ["UpdateSubscriber", OWNER, subscriber, { Description: "changed" }],
    ...[busAsResource, subscriberAsResource].flatMap((subject) => [
      ["ListTagsForResource", OWNER, subject],
      ["TagResource", OWNER, subject, { Tags: { added: "yes" } }],
      ["UntagResource", OWNER, subject, { TagKeys: ["team"] }],
    ]),
    ["GetResourcePolicy", OWNER, busAsResource],
    ["ListResourcePolicies", OWNER, busAsResource],
    ["PutResourcePolicy", OWNER, busAsResource, { PolicyDocument: policy(allow(ACCOUNT, "*")) }],
    ["DeleteResourcePolicy", OWNER, busAsResource],
  ],
  [TRESTLE]: [
    ["DescribeBusSettings", OWNER, bus],
    ["UpdateBusSettings", OWNER, bus, { DeduplicationWindowInSeconds: 7 }],
    ["ReadEvents", OWNER, bus],
    ["ListUnmatchedEvents", OWNER, bus],
    ["ListUndiscoveredEvents", OWNER, bus],
    ["TraceEvent", OWNER, event, {}, HIDDEN],
    ["ShareEventBus", OWNER, bus, { Shares: [{ AccountId: ACCOUNT, Access: "publish" }] }],
    ["PutContract", OWNER, bus, { UnknownTypes: "OFF" }],
    ["ApproveSchema", OWNER, bus, { Type: "t", Schema: "{}" }],
    ["DescribeContract", OWNER, bus],
    ["ListContractViolations", OWNER, bus],
    ["RemoveBinding", OWNER, bus, { Type: "t" }],
    ["DeleteContract", OWNER, bus],
    ["RotateDataKey", OWNER, busAsResource],
    ["DescribeSubscriberSettings", OWNER, subscriber],
    ["UpdateSubscriberSettings", OWNER, subscriber, { MaxConcurrency: 3 }],
    ["DescribeSubscriberStatus", OWNER, subscriber],
    ["ListFailures", OWNER, subscriber],
    ["ReadSubscriberLog", OWNER, subscriber],
    ["SkipEvents", OWNER, subscriber, ALL],
    ["RedriveFailures", OWNER, subscriber, ALL],
    ["DiscardFailures", OWNER, subscriber, ALL],
    ["TestEvents", OWN, everything, { Events: ['{"Data":1}'], Expression: "$events.Data" }],
    ["SeekSubscriber", OWNER, subscriber, { Position: "HORIZON" }],
  ],
};

const ENDING_BUSES = {
  [EVENTS]: [
    [
      "RevokeResource",
      OWNER,
      (estate) => ({ ...by("Arn", estate.subscriber), orResource: estate.bus }),
    ],
    ["DeleteSubscriber", OWNER, subscriber],
    ["DeleteEventBus", OWNER, spareBus],
  ],
};

export const samples = [...samplesOf("events", ABOUT_BUSES), ...samplesOf("events", ENDING_BUSES)];
