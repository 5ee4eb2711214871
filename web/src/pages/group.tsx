import type { JSX } from "preact";
import { GroupDialog, ManageButtons } from "../actions/manage";
import { ResetOffsetsDialog } from "../actions/reset-offsets";
import { path } from "../api/path";
import type { GroupDetail, Subscription } from "../api/types";
import { GroupBadges } from "../parts/badges";
import { clientRows } from "../parts/rows";
import { RELAXED_MS, useResource } from "../state/polling";
import { listLink } from "../state/route";
import { useMayAct } from "../state/status";
import { t } from "../text";
import { count } from "../text/numbers";
import { visible } from "../text/untrusted";
import { openDialog } from "../ui/dialog";
import { Card, Page, Stat } from "../ui/layout";
import { LoadedPage } from "../ui/loaded";
import { Badge, Callout } from "../ui/notices";
import { Table, type Rows } from "../ui/table";
import { ItemLink, None } from "../ui/values";

function progressRows(): Rows<Subscription["queues"][number]> {
  return {
    id: ({ queue }) => String(queue),
    head: { title: t.fields.queue, text: ({ queue }) => String(queue) },
    columns: [
      {
        title: t.fields.consumedTo,
        kind: "number",
        cell: ({ offset }) => (offset === null ? <None /> : count(offset)),
      },
      { title: t.fields.endOffset, kind: "number", cell: ({ end }) => count(end) },
      { title: t.fields.lag, kind: "number", cell: ({ lag }) => count(lag) },
    ],
  };
}

function SubscriptionCard({ group, subscription }: { group: string; subscription: Subscription }): JSX.Element {
  const { topic, filterType, filter, broadcast, queues } = subscription;
  const title = (
    <span class="inline">
      <ItemLink section="topics" name={topic} />
      <code class="muted">
        {filterType} {visible(filter)}
      </code>
      {broadcast && <Badge tone="info">{t.groups.broadcast}</Badge>}
    </span>
  );
  const reset = (
    <button onClick={() => openDialog(<ResetOffsetsDialog group={group} topic={topic} />)}>{t.groups.reset}</button>
  );
  return (
    <Card title={title} actions={useMayAct() && !broadcast && reset}>
      {queues.length > 0 && <Table rows={progressRows()} items={queues} />}
    </Card>
  );
}

/** Clients subscribe to their group's retry topic by themselves, so it comes last, and only once it has been used. */
function Subscriptions({ group, subscriptions }: { group: string; subscriptions: Subscription[] }): JSX.Element {
  const retries = subscriptions.find(({ topic }) => topic === `%RETRY%${group}`);
  const chosen = subscriptions.filter((subscription) => subscription !== retries);
  return (
    <>
      {chosen.map((subscription) => (
        <SubscriptionCard key={subscription.topic} group={group} subscription={subscription} />
      ))}
      {chosen.length === 0 && (
        <Card title={t.groups.subscriptions}>
          <p class="note">{t.groups.noSubscriptions}</p>
        </Card>
      )}
      {retries?.queues.some(({ end }) => end > 0) && (
        <Card title={t.groups.retries}>
          <Table rows={progressRows()} items={retries.queues} />
        </Card>
      )}
    </>
  );
}

export function GroupPage({ name }: { name: string }): JSX.Element {
  const polled = useResource<GroupDetail>(path(["groups", name]), RELAXED_MS);
  const mayAct = useMayAct();
  return (
    <LoadedPage from={polled} parent="groups" name={name}>
      {({ group, members, subscriptions }) => (
        <Page
          title={name}
          parent="groups"
          badges={<GroupBadges group={group} />}
          actions={mayAct && <ManageButtons collection="groups" name={name} editor={<GroupDialog group={group} />} />}
        >
          {group.disagreement !== null && (
            <Callout tone="bad" title={t.groups.disagreement} detail={visible(group.disagreement)} />
          )}
          <div class="stats card">
            <Stat label={t.fields.lag} value={count(group.lag)} />
            <Stat
              label={t.sections["dead-letters"]}
              value={count(group.deadLetters)}
              href={listLink("dead-letters", { group: name })}
              alarm={group.deadLetters > 0 && "warning"}
            />
            <Stat label={t.fields.members} value={count(group.members)} />
            <Stat label={t.fields.maxRetries} value={count(group.maxRetries)} />
          </div>
          <Subscriptions group={name} subscriptions={subscriptions} />
          <Card title={t.fields.members}>
            {members.length > 0 ? (
              <Table rows={clientRows()} items={members} />
            ) : (
              <p class="note">{t.groups.noMembers}</p>
            )}
          </Card>
        </Page>
      )}
    </LoadedPage>
  );
}
