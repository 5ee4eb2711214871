import type { JSX } from "preact";
import { DeadLetterButton } from "../actions/settle";
import { apiUrl } from "../api/client";
import { path } from "../api/path";
import { deadLetterRows } from "../parts/rows";
import { useNames } from "../state/names";
import { route } from "../state/route";
import { useStatus } from "../state/status";
import { t } from "../text";
import { Filter } from "../ui/filter";
import { Icon } from "../ui/icon";
import { Page } from "../ui/layout";
import { Empty } from "../ui/notices";
import { PagedList } from "../ui/paged-list";

export function DeadLettersPage(): JSX.Element {
  const { group, q } = route.value.query;
  const exports = ["csv", "jsonl"].map((format) => (
    <a key={format} class="button" href={apiUrl(path(["dead-letters", "export"], { group, format }))} download>
      <Icon name="download" />
      {t.deadLetters.export(format.toUpperCase())}
    </a>
  ));
  return (
    <Page
      title={t.sections["dead-letters"]}
      intro={t.deadLetters.intro}
      actions={Boolean(useStatus()?.deadLetters) && exports}
    >
      <div class="card">
        <div class="filters">
          <Filter name="q" label={t.common.keyOrId} />
          <Filter name="group" label={t.fields.consumerGroup} suggestions={useNames("groups")} />
        </div>
        <PagedList
          section="dead-letters"
          filters={{ group, q }}
          rows={deadLetterRows()}
          empty={<Empty icon="dead-letters" title={t.deadLetters.empty} detail={t.deadLetters.emptyAdvice} />}
          bulk={{
            allows: () => true,
            buttons: (ids, onDone) => (
              <>
                <DeadLetterButton action="delete" ids={ids} onDone={onDone} />
                <DeadLetterButton action="replay" ids={ids} onDone={onDone} />
              </>
            ),
          }}
        />
      </div>
    </Page>
  );
}
