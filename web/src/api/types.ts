// The shapes of src/http/openapi.yaml. Times are milliseconds since 1970.

export interface Page<T> {
  items: T[];
  next: string | null;
}

export interface Outcome {
  id: string;
  outcome: "done" | "unchanged" | "refused";
  message: string | null;
}

export interface Status {
  version: string;
  brokerName: string;
  clusterName: string;
  node: string | null;
  shard: number;
  nameServerPort: number;
  brokerPort: number;
  advertisedHost: string | null;
  durability: "SYNC_FLUSH" | "ASYNC_FLUSH";
  startedAt: number;
  now: number;
  user: string | null;
  mayAct: boolean;
  pending: number;
  parked: number;
  held: number;
  conflicted: number;
  oldestPendingAgeMs: number;
  lag: number;
  deadLetters: number;
  topics: number;
  groups: number;
  connections: number;
  diskUsedBytes: number;
  diskAvailableBytes: number;
  refusingSends: boolean;
}

export interface Sample {
  time: number;
  publishedPerSecond: number;
  deliveredPerSecond: number;
  committedPerSecond: number;
  rolledBackPerSecond: number;
  checksPerSecond: number;
  conflictsPerSecond: number;
  pending: number;
  parked: number;
  oldestPendingAgeMs: number;
  lag: number;
  deadLetters: number;
  diskUsedBytes: number;
}

export interface Finding {
  kind:
    | "parkedTransactions"
    | "noProducer"
    | "sharedProducerGroup"
    | "disagreeingSubscriptions"
    | "missingTopic"
    | "groupHoldsDisk"
    | "diskFull"
    | "deadLetters"
    | "conflicts"
    | "clusterEtcdUnreachable"
    | "clusterOutage"
    | "clusterOutOfSync"
    | "clusterTooFewReplicas"
    | "clusterDraining"
    | "clusterNodeDown"
    | "clusterNodesDiffer";
  severity: "error" | "warning";
  subject: string | null;
  count: number;
  message: string;
  advice: string;
}

export interface Shard {
  shard: number;
  brokerName: string;
  epoch: number;
  leader: string | null;
  leaderUrl: string | null;
  inSync: string[];
  nodes: string[];
  serving: boolean;
  lagBytes: Record<string, number | null>;
}

export interface ClusterNode {
  name: string;
  alive: boolean;
  draining: boolean;
  url: string | null;
  release: string;
}

export interface Cluster {
  clusterName: string;
  node: string;
  shard: number;
  user: string | null;
  mayAct: boolean;
  etcd: { reachable: boolean };
  nodes: ClusterNode[];
  shards: Shard[];
  findings: Finding[];
}

export interface Content {
  messageId: string;
  tag: string | null;
  keys: string[];
  properties: Record<string, string>;
  bornAt: number;
  bornHost: string;
  body: string;
  bodyEncoding: "utf8" | "base64";
  bodyTruncated: boolean;
  storedBytes: number;
}

export type Source = "sender" | "check" | "operator";
export type TransactionAction = "commit" | "rollback" | "recheck";
export type DeadLetterAction = "replay" | "delete";

export interface Transaction {
  id: string;
  state: "pending" | "parked" | "held" | "committed" | "rolledBack";
  topic: string;
  group: string | null;
  storedAt: number;
  decidedAt: number | null;
  decidedBy: Source | null;
  checks: number;
  nextCheckAt: number | null;
  producerConnected: boolean;
  doubted: boolean;
  fenced: boolean;
  messages: number;
  conflicted: boolean;
  content: Content | null;
}

export interface StoryEvent {
  time: number;
  kind:
    | "stored"
    | "asked"
    | "unknown"
    | "commit"
    | "rollback"
    | "parked"
    | "givenUp"
    | "recheck"
    | "scheduled"
    | "published";
  source: Source | null;
  who: string | null;
  conflict: boolean;
  final: boolean;
}

export interface Fate {
  group: string;
  state: "waiting" | "consumed" | "filtered" | "retrying" | "dead" | "discarded";
  attempts: number;
  nextAttemptAt: number | null;
  deadLetterId: string | null;
}

export interface Delivery {
  id: string;
  queue: number;
  offset: number | null;
  groups: Fate[];
}

export interface Story {
  transaction: Transaction;
  events: StoryEvent[];
  delivery: Delivery | null;
}

export interface Message {
  id: string;
  topic: string;
  queue: number;
  offset: number | null;
  storedAt: number;
  attempts: number;
  group: string | null;
  deadReason: "retriesExhausted" | "rejected" | "passedOver" | null;
  content: Content;
}

export interface MessageStory {
  message: Message;
  transactionId: string | null;
  delivery: Delivery;
}

export interface Topic {
  name: string;
  system: boolean;
  queues: number;
  readable: boolean;
  writable: boolean;
  messages: number;
  lastMessageAt: number | null;
}

export interface TopicDetail {
  topic: Topic;
  queues: { queue: number; begin: number; end: number }[];
  groups: { group: string; lag: number }[];
}

export interface Group {
  name: string;
  consumeEnabled: boolean;
  ordered: boolean;
  maxRetries: number;
  members: number;
  topics: string[];
  lag: number;
  deadLetters: number;
  disagreement: string | null;
}

export interface Subscription {
  topic: string;
  filterType: "TAG" | "SQL92";
  filter: string;
  broadcast: boolean;
  lag: number;
  queues: { queue: number; offset: number | null; end: number; lag: number }[];
}

export interface GroupDetail {
  group: Group;
  members: Client[];
  subscriptions: Subscription[];
}

export interface Client {
  id: string;
  address: string;
  language: string | null;
  producerGroups: string[];
  consumerGroups: string[];
}
