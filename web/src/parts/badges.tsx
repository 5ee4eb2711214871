import type { JSX } from "preact";
import type { Group, Message, Topic, Transaction } from "../api/types";
import { t } from "../text";
import { Badge, type Tone } from "../ui/notices";

export const STATE_TONES: Record<Transaction["state"], Tone> = {
  pending: "info",
  parked: "bad",
  held: "warning",
  committed: "good",
  rolledBack: "neutral",
};

export function isUndecided({ state }: Transaction): boolean {
  return state === "pending" || state === "parked";
}

export function TransactionBadges({ transaction }: { transaction: Transaction }): JSX.Element {
  const undecided = isUndecided(transaction);
  return (
    <span class="badges">
      <Badge tone={STATE_TONES[transaction.state]}>{t.transactions.states[transaction.state]}</Badge>
      {transaction.conflicted && <Badge tone="warning">{t.transactions.conflict}</Badge>}
      {transaction.fenced && <Badge tone="neutral">{t.transactions.fenced}</Badge>}
      {transaction.messages > 1 && <Badge tone="info">{t.transactions.bundled(transaction.messages)}</Badge>}
      {undecided && transaction.doubted && <Badge tone="warning">{t.transactions.doubted}</Badge>}
      {undecided && !transaction.producerConnected && <Badge tone="warning">{t.transactions.noProducer}</Badge>}
    </span>
  );
}

export function MessageBadge({ message }: { message: Message }): JSX.Element | null {
  if (message.deadReason) return <Badge tone="bad">{t.fates.states.dead}</Badge>;
  if (message.group) return <Badge tone="warning">{t.messages.retry}</Badge>;
  return message.offset === null ? <Badge tone="info">{t.messages.delayed}</Badge> : null;
}

export function TopicBadges({ topic: { readable, writable, system } }: { topic: Topic }): JSX.Element {
  const access = readable ? (writable ? "both" : "read") : writable ? "write" : "none";
  return (
    <span class="badges">
      <Badge tone={access === "both" ? "neutral" : "warning"}>{t.topics.access[access]}</Badge>
      {system && <Badge tone="info">{t.topics.system}</Badge>}
    </span>
  );
}

export function GroupBadges({ group }: { group: Group }): JSX.Element {
  const state = !group.consumeEnabled ? "paused" : group.members > 0 ? "online" : "offline";
  return (
    <span class="badges">
      <Badge tone={({ paused: "warning", online: "good", offline: "neutral" } as const)[state]}>
        {t.groups.states[state]}
      </Badge>
      {group.disagreement !== null && <Badge tone="bad">{t.groups.disagreeing}</Badge>}
    </span>
  );
}
