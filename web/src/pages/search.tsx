import type { JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { search, type Hits } from "../api/search";
import type { Page as ApiPage } from "../api/types";
import { deadLetterRows, messageRows, transactionRows } from "../parts/rows";
import { RELAXED_MS, usePolled } from "../state/polling";
import { itemLink, listLink } from "../state/route";
import { t } from "../text";
import { Card, Page } from "../ui/layout";
import { Loaded } from "../ui/loaded";
import { Empty } from "../ui/notices";
import { Table, type Rows } from "../ui/table";

const SECTIONS = ["transactions", "messages", "dead-letters"] as const;

function HitsCard<T>({
  section,
  q,
  page,
  rows,
}: {
  section: keyof Hits;
  q: string;
  page: ApiPage<T>;
  rows: Rows<T>;
}): JSX.Element | null {
  if (page.items.length === 0) return null;
  return (
    <Card
      title={t.sections[section]}
      actions={page.next !== null && <a href={listLink(section, { q })}>{t.common.viewAll}</a>}
    >
      <Table rows={rows} items={page.items} />
    </Card>
  );
}

function Results({ q, hits }: { q: string; hits: Hits }): JSX.Element {
  const links = SECTIONS.flatMap((section) => hits[section].items.map(({ id }) => itemLink(section, id)));
  const only = links.length === 1 && hits.transactions.next === null ? links[0] : undefined;
  useLayoutEffect(() => {
    // Replaced, or Back would return here and bounce forward again.
    if (only) location.replace(only);
  }, [only]);
  if (links.length === 0)
    return (
      <div class="card">
        <Empty icon="search" title={t.search.nothing} detail={t.search.nothingAdvice} />
      </div>
    );
  return (
    <>
      <HitsCard section="transactions" q={q} page={hits.transactions} rows={transactionRows()} />
      <HitsCard section="messages" q={q} page={hits.messages} rows={messageRows()} />
      <HitsCard section="dead-letters" q={q} page={hits["dead-letters"]} rows={deadLetterRows()} />
    </>
  );
}

export function SearchPage({ q }: { q: string }): JSX.Element {
  const polled = usePolled(q, (signal) => search(q, signal), RELAXED_MS);
  return (
    <Page title={t.search.title(q)}>
      <Loaded from={polled}>{(hits) => <Results q={q} hits={hits} />}</Loaded>
    </Page>
  );
}
