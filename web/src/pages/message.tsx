import type { JSX } from "preact";
import { DeadLetterButtons } from "../actions/settle";
import { path } from "../api/path";
import type { MessageStory } from "../api/types";
import { MessageBadge } from "../parts/badges";
import { BodyCard, contentFacts, nameOf, PropertiesCard } from "../parts/content";
import { FatesCard } from "../parts/fates";
import { LIVE_MS, useResource } from "../state/polling";
import { route } from "../state/route";
import { useMayAct } from "../state/status";
import { t } from "../text";
import { count } from "../text/numbers";
import { Card, Facts, Page, type Fact } from "../ui/layout";
import { LoadedPage } from "../ui/loaded";
import { Callout } from "../ui/notices";
import { Id, ItemLink, Moment } from "../ui/values";

function facts({ message, transactionId }: MessageStory): Fact[] {
  return [
    [t.fields.topic, <ItemLink section="topics" name={message.topic} />],
    [t.fields.consumerGroup, message.group && <ItemLink section="groups" name={message.group} />],
    [t.fields.reason, message.deadReason && t.deadLetters.reasons[message.deadReason]],
    [t.fields.attempts, message.attempts > 0 && count(message.attempts)],
    [t.fields.transaction, transactionId && <ItemLink section="transactions" name={transactionId} />],
    [t.fields.id, <Id value={message.id} />],
    ...contentFacts(message.content),
    [t.fields.stored, <Moment time={message.storedAt} />],
    [t.fields.queue, message.queue],
    [t.fields.offset, message.offset],
  ];
}

function DeadLetterNotice({ story: { message, delivery } }: { story: MessageStory }): JSX.Element {
  const mayAct = useMayAct();
  // A deleted group has no fate, but its dead letters stay.
  const fate = delivery.groups.find(({ group }) => group === message.group);
  if (fate && (fate.state !== "dead" || fate.deadLetterId !== message.id))
    return <Callout tone="neutral" title={t.deadLetters.settled} />;
  return (
    <Callout tone="bad" title={t.deadLetters.headline(message.group ?? "")} detail={t.deadLetters.advice}>
      {mayAct && <DeadLetterButtons ids={[message.id]} />}
    </Callout>
  );
}

/** Also the page of a dead letter, which is a message that one group has given up on. */
export function MessagePage({ name }: { name: string }): JSX.Element {
  const polled = useResource<MessageStory>(path(["messages", name]), LIVE_MS);
  const parent = route.value.section === "dead-letters" ? "dead-letters" : "messages";
  return (
    <LoadedPage from={polled} parent={parent} name={name}>
      {(story) => (
        <Page title={nameOf(story.message)} parent={parent} badges={<MessageBadge message={story.message} />}>
          {story.message.deadReason && <DeadLetterNotice story={story} />}
          <div class="columns">
            <div class="stack">
              <FatesCard delivery={story.delivery} />
              <BodyCard content={story.message.content} />
            </div>
            <div class="stack">
              <Card title={t.common.details}>
                <Facts facts={facts(story)} />
              </Card>
              <PropertiesCard content={story.message.content} />
            </div>
          </div>
        </Page>
      )}
    </LoadedPage>
  );
}
