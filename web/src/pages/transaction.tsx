import type { JSX } from "preact";
import { OverturnButton, TransactionButtons } from "../actions/settle";
import { path } from "../api/path";
import type { Delivery, Story, Transaction } from "../api/types";
import { isUndecided, STATE_TONES, TransactionBadges } from "../parts/badges";
import { BodyCard, contentFacts, nameOf, PropertiesCard } from "../parts/content";
import { FatesCard } from "../parts/fates";
import { TimelineCard } from "../parts/timeline";
import { LIVE_MS, useResource } from "../state/polling";
import { useMayAct } from "../state/status";
import { t } from "../text";
import { count } from "../text/numbers";
import { Card, Facts, Page, type Fact } from "../ui/layout";
import { LoadedPage } from "../ui/loaded";
import { Callout } from "../ui/notices";
import { Id, ItemLink, Moment, ProducerGroupLink } from "../ui/values";

function deliverySummary(delivery: Delivery | null): string {
  if (!delivery) return "";
  if (delivery.offset === null) return t.verdict.delayed;
  const concerned = delivery.groups.filter(({ state }) => state !== "filtered");
  if (delivery.groups.length === 0) return t.fates.nobody;
  if (concerned.length === 0) return t.verdict.filtered;
  const dead = concerned.filter(({ state }) => state === "dead").length;
  const consumed = concerned.filter(({ state }) => state === "consumed").length;
  return t.verdict.consumed(consumed, concerned.length) + (dead > 0 ? ` ${t.verdict.dead(dead)}` : "");
}

/** The answer to "what happened to it?", and what comes next. */
function summary({ transaction, delivery }: Story): [title: string, detail: string] {
  const words = t.verdict;
  const { state, decidedBy } = transaction;
  switch (state) {
    case "pending":
      if (!transaction.producerConnected) return [words.pending, words.noProducerAdvice];
      return [words.pending, transaction.doubted ? words.doubtedAdvice : words.pendingAdvice];
    case "parked":
      return [words.parked(transaction.checks), words.parkedAdvice];
    case "held":
      return [words.held, words.heldAdvice];
    case "committed":
      return [decidedBy ? words.committed[decidedBy] : t.transactions.states[state], deliverySummary(delivery)];
    case "rolledBack":
      return [decidedBy ? words.rolledBack[decidedBy] : t.transactions.states[state], words.rolledBackAdvice];
  }
}

function Verdict({ story }: { story: Story }): JSX.Element {
  const { transaction } = story;
  const { id, state, conflicted } = transaction;
  const [title, detail] = summary(story);
  const troubled = conflicted || story.delivery?.groups.some((fate) => fate.state === "dead");
  const overturnable = state === "rolledBack" && transaction.decidedBy === "check" && transaction.content !== null;
  return (
    <Callout
      tone={troubled ? "warning" : STATE_TONES[state]}
      title={title}
      detail={conflicted ? `${detail} ${t.verdict.conflictAdvice}` : detail}
    >
      {useMayAct() &&
        (isUndecided(transaction) ? <TransactionButtons ids={[id]} /> : overturnable && <OverturnButton id={id} />)}
    </Callout>
  );
}

function facts({ id, topic, group, storedAt, decidedAt, checks, nextCheckAt, content }: Transaction): Fact[] {
  return [
    [t.fields.topic, <ItemLink section="topics" name={topic} />],
    [t.fields.producerGroup, group && <ProducerGroupLink name={group} />],
    [t.fields.transactionId, <Id value={id} />],
    ...contentFacts(content),
    [t.fields.stored, <Moment time={storedAt} />],
    [t.fields.decided, decidedAt !== null && <Moment time={decidedAt} />],
    [t.fields.checks, count(checks)],
    [t.fields.nextCheck, nextCheckAt !== null && <Moment time={nextCheckAt} />],
  ];
}

function TransactionStory({ story }: { story: Story }): JSX.Element {
  const { transaction, delivery } = story;
  const { content } = transaction;
  return (
    <Page title={nameOf(transaction)} parent="transactions" badges={<TransactionBadges transaction={transaction} />}>
      <Verdict story={story} />
      <div class="columns">
        <div class="stack">
          <TimelineCard story={story} />
          {delivery && <FatesCard delivery={delivery} />}
          {content ? (
            <BodyCard content={content} />
          ) : (
            <Card title={t.fields.body}>
              <p class="note">{t.messages.expired}</p>
            </Card>
          )}
        </div>
        <div class="stack">
          <Card title={t.common.details}>
            <Facts facts={facts(transaction)} />
          </Card>
          {content && <PropertiesCard content={content} />}
        </div>
      </div>
    </Page>
  );
}

export function TransactionPage({ name }: { name: string }): JSX.Element {
  const polled = useResource<Story>(path(["transactions", name]), LIVE_MS);
  return (
    <LoadedPage from={polled} parent="transactions" name={name}>
      {(story) => <TransactionStory story={story} />}
    </LoadedPage>
  );
}
