import type { JSX } from "preact";
import { CreateButton } from "../actions/manage";
import type { Topic } from "../api/types";
import { TopicBadges } from "../parts/badges";
import { itemLink, refinedLink, route } from "../state/route";
import { t } from "../text";
import { count } from "../text/numbers";
import { Choice } from "../ui/fields";
import { Filter } from "../ui/filter";
import { Page } from "../ui/layout";
import { Empty } from "../ui/notices";
import { PagedList } from "../ui/paged-list";
import type { Rows } from "../ui/table";
import { Ago, None } from "../ui/values";

function topicRows(): Rows<Topic> {
  return {
    id: ({ name }) => name,
    head: { title: t.fields.name, text: ({ name }) => name, href: ({ name }) => itemLink("topics", name) },
    columns: [
      { title: t.fields.access, cell: (topic) => <TopicBadges topic={topic} /> },
      { title: t.fields.queues, kind: "number", cell: ({ queues }) => count(queues) },
      { title: t.fields.messages, kind: "number", cell: ({ messages }) => count(messages) },
      {
        title: t.fields.lastMessage,
        kind: "number",
        cell: ({ lastMessageAt }) => (lastMessageAt === null ? <None /> : <Ago time={lastMessageAt} />),
      },
    ],
  };
}

export function TopicsPage(): JSX.Element {
  const { q, system } = route.value.query;
  return (
    <Page title={t.sections.topics} intro={t.topics.intro} actions={<CreateButton collection="topics" />}>
      <div class="card">
        <div class="filters">
          <Filter name="q" label={t.common.filterByName} />
          <Choice
            label={t.topics.showSystem}
            checked={system === "true"}
            onChange={(event) => location.assign(refinedLink({ system: event.currentTarget.checked ? "true" : null }))}
          />
        </div>
        <PagedList
          section="topics"
          scope={{ system }}
          filters={{ q }}
          rows={topicRows()}
          empty={<Empty icon="topics" title={t.topics.empty} detail={t.topics.emptyAdvice} />}
        />
      </div>
    </Page>
  );
}
