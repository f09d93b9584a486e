// Sample requests about accounts, keys and the cluster.
import { uniqueName } from "../bus.js";
import { ANYONE, IDENTITY, OWN, ROOT, TRESTLE, everything, nothing, samplesOf } from "./rows.js";

const account = ({ owner }) => ({ AccountId: owner.account });
const key = ({ spareKey }) => ({ AccessKeyId: spareKey.keyId });

const ABOUT_THE_BROKER = {
  [TRESTLE]: [
    ["CreateAccount", ROOT, () => ({ Name: uniqueName("account") })],
    ["ListAccounts", ROOT, nothing],
    ["UpdateAccount", ROOT, account, { Quotas: { MaxResources: 0 } }],
    ["CreateAccessKey", ROOT, account],
    ["ListAccessKeys", ROOT, account],
    ["UpdateAccessKey", ROOT, key, { Preset: "read-only" }],
    ["RotateAccessKey", ROOT, key],
    ["DeleteAccessKey", ROOT, key],
    ["UpdateAuditSettings", ROOT, nothing, { RetentionDays: 90 }],
    ["DescribeKeyring", ROOT, nothing],
    ["RewrapDataKeys", ROOT, nothing],
    ["StartBackup", ROOT, nothing, { PublicKey: Buffer.alloc(32, 9) }],
    ["ReadBackup", ROOT, nothing, { BackupId: "0".repeat(32) }, { mayFail: true }],
    ["FinishBackup", ROOT, nothing, { BackupId: "0".repeat(32) }],
    ["DescribeCluster", ROOT, nothing],
    ["CreateJoinToken", ROOT, nothing, {}, { mayFail: true }],
    ["TransferLeadership", ROOT, nothing, {}, { mayFail: true }],
    ["FinalizeUpgrade", ROOT, nothing],
    ["RemoveNode", ROOT, nothing, { NodeId: 99 }, { mayFail: true }],
  ],
};

export const samples = [
  ...samplesOf("trestle", ABOUT_THE_BROKER),
  ...samplesOf("events", {
    [TRESTLE]: [
      ["LookupAuditRecords", OWN, everything, { EventName: "CreateEventBus", Outcome: "SUCCEEDED" }],
      ["ListMetrics", OWN, everything],
      ["Diagnose", OWN, everything],
      ["CountUnmatchedEvents", OWN, everything],
    ],
  }),
  ...samplesOf("sts", { [IDENTITY]: [["GetCallerIdentity", ANYONE, nothing]] }),
];
