import type { JSX } from "preact";
import { DeadLetterButton } from "../actions/settle";
import { path } from "../api/path";
import type { Message, MessageStory } from "../api/types";
import { MessageBadge } from "../parts/badges";
import { BodyCard, contentFacts, nameOf, PropertiesCard } from "../parts/content";
import { FatesCard } from "../parts/fates";
import { LIVE_MS, useResource } from "../state/polling";
import { leaveFor, listLink, route } from "../state/route";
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

function DeadLetterNotice({ message: { id, group, content } }: { message: Message }): JSX.Element {
  // Either action ends this page. After a replay, the story of the first delivery shows what comes of it.
  const showStory = (): Promise<void> => leaveFor(listLink("search", { q: content.messageId }));
  return (
    <Callout tone="bad" title={t.deadLetters.headline(group ?? "")} detail={t.deadLetters.advice}>
      {useMayAct() && (
        <>
          <DeadLetterButton action="delete" ids={[id]} onDone={() => leaveFor(listLink("dead-letters"))} />
          <DeadLetterButton action="replay" ids={[id]} onDone={showStory} />
        </>
      )}
    </Callout>
  );
}

/** Also the page of a dead letter, which is a message that one group has given up on. */
export function MessagePage({ name }: { name: string }): JSX.Element {
  const polled = useResource<MessageStory>(path(["messages", name]), LIVE_MS);
  const parent = route.value.section === "dead-letters" ? "dead-letters" : "messages";
  return (
    <LoadedPage
      from={polled}
      parent={parent}
      name={name}
      gone={parent === "dead-letters" ? t.deadLetters.gone : undefined}
    >
      {(story) => (
        <Page title={nameOf(story.message)} parent={parent} badges={<MessageBadge message={story.message} />}>
          {story.message.deadReason && <DeadLetterNotice message={story.message} />}
          <div class="columns">
            <div class="stack">
              {!story.message.deadReason && <FatesCard delivery={story.delivery} />}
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
