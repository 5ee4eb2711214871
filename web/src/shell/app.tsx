import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Cluster, Status } from "../api/types";
import { ClusterPage } from "../pages/cluster";
import { SearchPage } from "../pages/search";
import { ClusterContext, usePolledCluster } from "../state/cluster";
import { LIVE_MS, refresh, useResource, type Polled } from "../state/polling";
import { language, theme } from "../state/preferences";
import { listLink, route, type Route } from "../state/route";
import { StatusContext } from "../state/status";
import { useStore } from "../state/store";
import { t } from "../text";
import { explain } from "../text/errors";
import { timeOfDay } from "../text/times";
import { visible } from "../text/untrusted";
import { Dialogs } from "../ui/dialog";
import { Page } from "../ui/layout";
import { Callout, Empty } from "../ui/notices";
import { Toasts } from "../ui/toasts";
import { SECTIONS } from "./sections";
import { Sidebar } from "./sidebar";
import { TopBar } from "./top-bar";

function CurrentPage({ section, item, query }: Route): JSX.Element {
  if (section === "search" && query.q) return <SearchPage q={query.q} />;
  const { List, Item } = SECTIONS.find((entry) => entry.section === section) ?? {};
  if (item === undefined && List) return <List />;
  if (item !== undefined && Item) return <Item name={item} />;
  return (
    <Page title={t.shell.noSuchPage}>
      <div class="card">
        <Empty icon="search" title={t.shell.noSuchPageAdvice}>
          <a class="button" href={listLink("overview")}>
            {t.sections.overview}
          </a>
        </Empty>
      </div>
    </Page>
  );
}

/** What the operator must know on every page. */
function Alarm({ data, error }: Polled<Status>): JSX.Element | null {
  if (error) {
    const words =
      error.status === 0 && data
        ? { title: t.shell.lost, detail: t.shell.stale(timeOfDay(data.now, "second")) }
        : explain(error);
    return (
      <div role="alert">
        <Callout tone="bad" {...words}>
          <button onClick={refresh}>{t.common.retry}</button>
        </Callout>
      </div>
    );
  }
  if (!data?.refusingSends) return null;
  return (
    <div role="alert">
      <Callout tone="bad" title={t.shell.refusingSends} detail={t.shell.refusingSendsAdvice} />
    </div>
  );
}

/** Only a shard's leader has the other pages. */
function LedElsewhere({ cluster: { node, shard, shards } }: { cluster: Cluster }): JSX.Element {
  const { leader, leaderUrl, serving } = shards[shard] ?? {};
  if (!leader || leader === node || !serving) {
    return <Callout tone="warning" title={t.cluster.leaderless(shard)} detail={t.cluster.onlyThisPage} />;
  }
  return (
    <Callout tone="info" title={t.cluster.ledBy(visible(leader), shard)} detail={t.cluster.onlyThisPage}>
      {leaderUrl && (
        <a class="button" href={`${leaderUrl}/${location.hash}`}>
          {t.cluster.openThere}
        </a>
      )}
    </Callout>
  );
}

/** Redraws everything when the route, language or theme changes, so the rest may read those without subscribing. */
export function App(): JSX.Element {
  const current = useStore(route);
  useStore(language);
  useStore(theme);
  const status = useResource<Status>("status", LIVE_MS);
  const cluster = usePolledCluster(status);
  const follows = status.error?.status === 307 || (status.error?.status === 503 && Boolean(cluster.data));
  const lost = status.error !== undefined;
  const main = useRef<HTMLElement>(null);

  const wasLost = useRef(false);
  useEffect(() => {
    if (wasLost.current && !lost) refresh();
    wasLost.current = lost;
  }, [lost]);

  // A new page is read from its top. A change of filters is not a new page, and leaves the focus in the filter.
  const place = [current.section, current.item, current.section === "search" && current.query.q].join("/");
  const previousPlace = useRef(place);
  useLayoutEffect(() => {
    if (previousPlace.current !== place) main.current?.focus({ preventScroll: true });
    previousPlace.current = place;
    scrollTo(0, 0);
  }, [place, current.query.cursor]);

  return (
    <StatusContext.Provider value={follows ? undefined : status.data}>
      <ClusterContext.Provider value={cluster}>
        <button class="skip" onClick={() => main.current?.focus()}>
          {t.shell.skip}
        </button>
        <Sidebar lost={lost && !follows} />
        <TopBar />
        <main ref={main} class="stack" tabIndex={-1}>
          {follows ? cluster.data && <LedElsewhere cluster={cluster.data} /> : <Alarm {...status} />}
          {follows ? <ClusterPage /> : <CurrentPage key={place} {...current} />}
        </main>
        <Dialogs />
        <Toasts />
      </ClusterContext.Provider>
    </StatusContext.Provider>
  );
}
