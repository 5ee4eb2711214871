import type { JSX } from "preact";
import { TransactionButtons } from "../actions/settle";
import { isUndecided } from "../parts/badges";
import { transactionRows } from "../parts/rows";
import { useNames } from "../state/names";
import { refinedLink, route } from "../state/route";
import { useStatus } from "../state/status";
import { t } from "../text";
import { compact } from "../text/numbers";
import { Filter } from "../ui/filter";
import { Page } from "../ui/layout";
import { Empty } from "../ui/notices";
import { PagedList } from "../ui/paged-list";

const TABS = ["all", "open", "pending", "parked", "held", "committed", "rolledBack", "conflicted"] as const;
type Tab = (typeof TABS)[number];

function stateOf(tab: Tab): string | null {
  return tab === "all" ? null : tab;
}

function Tabs({ current }: { current: Tab }): JSX.Element {
  const status = useStatus();
  const totals: Partial<Record<Tab, number>> = status
    ? { ...status, open: status.pending + status.parked + status.held }
    : {};
  return (
    <nav class="tabs" aria-label={t.fields.state}>
      {TABS.map((tab) => {
        const total = totals[tab] ?? 0;
        return (
          <a key={tab} href={refinedLink({ state: stateOf(tab) })} aria-current={tab === current && "page"}>
            {t.transactions.states[tab]}
            {total > 0 && <span class="total">{compact(total)}</span>}
          </a>
        );
      })}
    </nav>
  );
}

export function TransactionsPage(): JSX.Element {
  const { state, topic, group, q } = route.value.query;
  const tab = TABS.find((each) => each === state) ?? "all";
  const [title = "", detail] = t.transactions.empty[tab];
  return (
    <Page title={t.sections.transactions} intro={t.transactions.intro}>
      <div class="card">
        <Tabs current={tab} />
        <div class="filters">
          <Filter name="q" label={t.common.keyOrId} />
          <Filter name="topic" label={t.fields.topic} suggestions={useNames("topics")} />
          <Filter name="group" label={t.fields.producerGroup} />
        </div>
        <PagedList
          section="transactions"
          scope={{ state: stateOf(tab) }}
          filters={{ topic, group, q }}
          rows={transactionRows()}
          empty={<Empty icon="transactions" title={title} detail={detail} />}
          bulk={{ allows: isUndecided, buttons: (ids, onDone) => <TransactionButtons ids={ids} onDone={onDone} /> }}
        />
      </div>
    </Page>
  );
}
