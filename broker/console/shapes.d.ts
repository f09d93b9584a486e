// The replies that the console reads, as far as it does. Only the type check uses this file.

type Counter = "EventsIn" | "Delivered" | "FailedAttempts" | "UnmatchedEvents" | "RejectedEntries";

interface ResourceMetrics extends Partial<Record<Counter, number>> {
  Kind: string;
  Arn: string;
  Name: string;
  State: string;
  SourceArn?: string;
  TargetArn?: string;
  DeadLetterArn?: string;
  StoredBytes?: number;
  VisibleMessages?: number;
  InFlightMessages?: number;
  DelayedMessages?: number;
  OldestAgeMillis?: number;
  FailedEvents?: number;
  LagEvents?: number;
  LagMillis?: number;
  TargetUp?: boolean;
  LastErrorCode?: string;
  LastErrorTime?: Date;
}

interface Finding {
  Code: string;
  Severity: string;
  Arn?: string;
  NodeId?: number;
  Message: string;
  Command?: string;
}

interface Stop {
  Kind: string;
  Arn?: string;
  Name?: string;
  Id?: string;
  Time?: Date;
  Publisher?: { Account?: string; AccessKeyId?: string; Address?: string };
  Event?: string;
  State?: string;
  StateTime?: Date;
  Detail?: string;
  ReceiveCount?: number;
  Nearest?: { Arn?: string; Text?: string };
  Violation?: string;
  PreviousStop?: number;
  Fates?: Fate[];
  FatesLeftOut?: number;
}

interface Fate {
  Kind: string;
  Arn?: string;
  Name?: string;
  TargetArn?: string;
  State: string;
  Detail?: string;
  Time?: Date;
  Attempts?: number;
  ErrorCode?: string;
  ErrorMessage?: string;
  BehindEventId?: string;
  Deleted?: boolean;
  NextStop?: number;
}

interface UnmatchedBus {
  EventBusArn: string;
  Name: string;
  Count: number;
  LastTime?: Date;
  UncountedEvents?: number;
  OtherCount?: number;
  Types?: {
    Source: string;
    Type: string;
    Count: number;
    LastTime: Date;
    SampleEventIds?: string[];
    Reason?: string;
  }[];
}

interface Failure {
  EventId: string;
  State: string;
  Attempts: number;
  FailureTime?: Date;
  ErrorCode?: string;
  ErrorMessage?: string;
  Event?: string;
}

interface SubscriberStatus {
  State: string;
  TargetState: string;
  UnreadEvents: number;
  PendingEvents: number;
  OldestOwedTime?: Date;
  ExpiredEvents: number;
  Concurrency: number;
  CallsInFlight: number;
  LastError?: string;
  LastErrorTime?: Date;
  Retrying?: { EventId: string; EventGroupId?: string; Attempts: number; EventsBehind: number }[];
}

interface TestResult {
  Verdict: string;
  Mismatches?: { Reason: string }[];
  Output?: string;
  ErrorCode?: string;
  ErrorMessage?: string;
}

interface ClusterNode {
  NodeId: number;
  Role: string;
  Reachable: boolean;
  FetchingSnapshot?: boolean;
  PeerAddress?: string;
  Url?: string;
  Ready?: boolean;
  HasDiskRoom?: boolean;
  DiskFreeBytes?: number;
  DiskBytes?: number;
  AppliedIndex?: number;
  DamagedBlocks?: number;
}
