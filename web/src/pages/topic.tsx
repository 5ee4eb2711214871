import type { JSX } from "preact";
import { ManageButtons, TopicDialog } from "../actions/manage";
import { SendDialog } from "../actions/send";
import { list } from "../api/client";
import { path } from "../api/path";
import type { Message, Topic, TopicDetail } from "../api/types";
import { TopicBadges } from "../parts/badges";
import { messageRows } from "../parts/rows";
import { RELAXED_MS, usePolled, useResource } from "../state/polling";
import { itemLink, listLink } from "../state/route";
import { useMayAct } from "../state/status";
import { t } from "../text";
import { count } from "../text/numbers";
import { openDialog } from "../ui/dialog";
import { Card, Page } from "../ui/layout";
import { Loaded, LoadedPage } from "../ui/loaded";
import { Empty } from "../ui/notices";
import { Table, type Rows } from "../ui/table";

const LATEST_MESSAGES = 8;

function queueRows(topic: string): Rows<TopicDetail["queues"][number]> {
  return {
    id: ({ queue }) => String(queue),
    head: {
      title: t.fields.queue,
      text: ({ queue }) => String(queue),
      href: ({ queue }) => listLink("messages", { topic, queue }),
    },
    columns: [
      { title: t.fields.firstOffset, kind: "number", cell: ({ begin }) => count(begin) },
      { title: t.fields.endOffset, kind: "number", cell: ({ end }) => count(end) },
      { title: t.fields.messages, kind: "number", cell: ({ begin, end }) => count(end - begin) },
    ],
  };
}

function subscriberRows(): Rows<TopicDetail["groups"][number]> {
  return {
    id: ({ group }) => group,
    head: { title: t.fields.name, text: ({ group }) => group, href: ({ group }) => itemLink("groups", group) },
    columns: [{ title: t.fields.lag, kind: "number", cell: ({ lag }) => count(lag) }],
  };
}

function LatestMessages({ topic }: { topic: string }): JSX.Element {
  const latest = usePolled(
    topic,
    (signal) => list<Message>("messages", { topic }, LATEST_MESSAGES, signal),
    RELAXED_MS,
  );
  return (
    <Card title={t.messages.latest} actions={<a href={listLink("messages", { topic })}>{t.common.viewAll}</a>}>
      <Loaded from={latest}>
        {({ items }) =>
          items.length > 0 ? (
            <Table rows={messageRows()} items={items} />
          ) : (
            <Empty icon="messages" title={t.messages.empty} detail={t.messages.emptyAdvice} />
          )
        }
      </Loaded>
    </Card>
  );
}

function Actions({ topic }: { topic: Topic }): JSX.Element {
  const mayAct = useMayAct() && !topic.system;
  return (
    <>
      <a class="button" href={listLink("transactions", { topic: topic.name })}>
        {t.sections.transactions}
      </a>
      {mayAct && <ManageButtons collection="topics" name={topic.name} editor={<TopicDialog topic={topic} />} />}
      {mayAct && topic.writable && (
        <button class="primary" onClick={() => openDialog(<SendDialog topic={topic} />)}>
          {t.messages.send}
        </button>
      )}
    </>
  );
}

export function TopicPage({ name }: { name: string }): JSX.Element {
  const polled = useResource<TopicDetail>(path(["topics", name]), RELAXED_MS);
  return (
    <LoadedPage from={polled} parent="topics" name={name}>
      {({ topic, queues, groups }) => (
        <Page title={name} parent="topics" badges={<TopicBadges topic={topic} />} actions={<Actions topic={topic} />}>
          <LatestMessages topic={name} />
          <div class="columns">
            <Card title={t.fields.queues}>
              <Table rows={queueRows(name)} items={queues} />
            </Card>
            <Card title={t.sections.groups}>
              {groups.length > 0 ? (
                <Table rows={subscriberRows()} items={groups} />
              ) : (
                <p class="note">{t.fates.nobody}</p>
              )}
            </Card>
          </div>
        </Page>
      )}
    </LoadedPage>
  );
}
