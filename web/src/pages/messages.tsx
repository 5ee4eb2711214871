import type { JSX } from "preact";
import { messageRows } from "../parts/rows";
import { useNames } from "../state/names";
import { refinedLink, route } from "../state/route";
import { t } from "../text";
import { Filter } from "../ui/filter";
import { Page } from "../ui/layout";
import { Empty } from "../ui/notices";
import { PagedList } from "../ui/paged-list";

const MAX_OFFERED_TOPICS = 12;

function TopicChooser({ topics }: { topics: string[] | undefined }): JSX.Element {
  if (topics?.length === 0) return <Empty icon="messages" title={t.topics.empty} detail={t.topics.emptyAdvice} />;
  return (
    <Empty icon="messages" title={t.messages.choose} detail={t.messages.chooseAdvice}>
      {topics?.slice(0, MAX_OFFERED_TOPICS).map((topic) => (
        <a key={topic} class="button" href={refinedLink({ topic })}>
          {topic}
        </a>
      ))}
    </Empty>
  );
}

export function MessagesPage(): JSX.Element {
  const { topic, queue, q } = route.value.query;
  const topics = useNames("topics");
  return (
    <Page title={t.sections.messages} intro={t.messages.intro}>
      <div class="card">
        <div class="filters">
          <Filter name="q" label={t.common.keyOrId} />
          <Filter name="topic" label={t.fields.topic} suggestions={topics} />
          {topic && <Filter name="queue" label={t.fields.queue} />}
        </div>
        {topic || q ? (
          <PagedList
            section="messages"
            scope={{ topic }}
            filters={{ q, queue: topic && queue }}
            rows={messageRows()}
            empty={<Empty icon="messages" title={t.messages.empty} detail={t.messages.emptyAdvice} />}
          />
        ) : (
          <TopicChooser topics={topics} />
        )}
      </div>
    </Page>
  );
}
