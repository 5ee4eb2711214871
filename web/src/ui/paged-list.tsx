import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { LARGEST_PAGE, list } from "../api/client";
import { path, type Query } from "../api/path";
import { RELAXED_MS, usePolled } from "../state/polling";
import { listLink, refinedLink, route, type Section } from "../state/route";
import { useMayAct } from "../state/status";
import { t } from "../text";
import { ActionButton } from "./action-button";
import { Icon } from "./icon";
import { Loaded } from "./loaded";
import { Empty } from "./notices";
import { Table, type Rows } from "./table";

const PAGE_SIZE = 50;
const MAX_SELECTED = 10_000;
const NOTHING: ReadonlySet<string> = new Set();

/** The API's cursors lead only forward, so the way back is remembered: from a page's link to the one before it. */
const previousPages = new Map<string, string>();

function Pager({ next }: { next: string | null }): JSX.Element | null {
  const { cursor } = route.value.query;
  if (!cursor && next === null) return null;
  const here = refinedLink({ cursor });
  const previous = previousPages.get(here);
  const following = refinedLink({ cursor: next });
  return (
    <nav class="pager actions" aria-label={t.common.pages}>
      {cursor && (
        <a class="button" href={refinedLink({})}>
          {t.common.first}
        </a>
      )}
      {previous && (
        <a class="button" href={previous}>
          {t.common.previous}
        </a>
      )}
      {next !== null && (
        <a class="button" href={following} onClick={() => previousPages.set(following, here)}>
          {t.common.next}
        </a>
      )}
    </nav>
  );
}

interface Bulk<T> {
  allows: (row: T) => boolean;
  buttons: (ids: string[], onDone: () => void) => ComponentChildren;
}

interface PagedListProps<T> {
  section: Section;
  /** Which list it is, such as a state. Clearing the filters keeps it. */
  scope?: Query;
  filters?: Query;
  rows: Rows<T>;
  empty: JSX.Element;
  bulk?: Bulk<T>;
}

/** Ids are gathered before acting, so that the operator confirms an exact number and later arrivals are left alone. */
async function idsOfAll<T>(
  section: Section,
  query: Query,
  id: Rows<T>["id"],
  allows: Bulk<T>["allows"],
): Promise<Set<string>> {
  const ids: string[] = [];
  let cursor: string | null = null;
  let seen = 0;
  do {
    const { items, next }: { items: T[]; next: string | null } = await list<T>(
      section,
      { ...query, cursor },
      LARGEST_PAGE,
    );
    ids.push(...items.filter(allows).map(id));
    seen += items.length;
    cursor = next;
  } while (cursor !== null && seen < MAX_SELECTED);
  return new Set(ids.slice(0, MAX_SELECTED));
}

export function PagedList<T>({ section, scope, filters = {}, rows, empty, bulk }: PagedListProps<T>): JSX.Element {
  const { cursor } = route.value.query;
  const query = { ...scope, ...filters };
  const key = path([section], { ...query, cursor });
  const [picked, setPicked] = useState({ key, ids: NOTHING });
  if (picked.key !== key) setPicked({ key, ids: NOTHING });
  const ids = picked.key === key ? picked.ids : NOTHING;
  const set = (chosen: ReadonlySet<string>): void => setPicked({ key, ids: chosen });
  const mayAct = useMayAct();
  // Rows hold still while some are selected.
  const page = usePolled(
    key,
    (signal) => list<T>(section, { ...query, cursor }, PAGE_SIZE, signal),
    RELAXED_MS,
    ids.size > 0,
  );

  const nothing = (): JSX.Element => {
    if (cursor) return <Empty icon={section} title={t.common.endOfList} />;
    if (!Object.values(filters).some(Boolean)) return empty;
    return (
      <Empty icon="search" title={t.common.noMatch} detail={t.common.noMatchAdvice}>
        <a class="button" href={listLink(section, scope)}>
          {t.common.clearFilters}
        </a>
      </Empty>
    );
  };

  return (
    <Loaded from={page}>
      {({ items, next }) => (
        <>
          {bulk && ids.size > 0 && (
            <div class="bulk-bar actions" role="group" aria-label={t.selection.selected(ids.size)}>
              <strong>{t.selection.selected(ids.size)}</strong>
              {(next !== null || cursor) && ids.size <= PAGE_SIZE && (
                <ActionButton class="quiet" run={() => idsOfAll(section, query, rows.id, bulk.allows).then(set)}>
                  {t.selection.matching(MAX_SELECTED)}
                </ActionButton>
              )}
              {bulk.buttons([...ids], () => set(NOTHING))}
              <button class="quiet" aria-label={t.selection.clear} onClick={() => set(NOTHING)}>
                <Icon name="close" />
              </button>
            </div>
          )}
          {items.length === 0 ? (
            nothing()
          ) : (
            <Table
              rows={rows}
              items={items}
              selection={bulk && mayAct ? { ids, set, allows: bulk.allows } : undefined}
            />
          )}
          <Pager next={next} />
        </>
      )}
    </Loaded>
  );
}
