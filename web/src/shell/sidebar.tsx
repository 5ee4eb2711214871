import type { JSX } from "preact";
import { useCluster } from "../state/cluster";
import { listLink, route, type Section } from "../state/route";
import { useStatus } from "../state/status";
import { t } from "../text";
import { compact } from "../text/numbers";
import { visible } from "../text/untrusted";
import { Icon } from "../ui/icon";
import { Badge } from "../ui/notices";
import { SECTIONS } from "./sections";

export function Sidebar({ lost }: { lost: boolean }): JSX.Element {
  const status = useStatus();
  const cluster = useCluster().data;
  const live = status ?? cluster;
  const troubles: Partial<Record<Section, JSX.Element | false>> = status
    ? {
        transactions: status.parked > 0 && (
          <span class="badge bad" title={t.overview.parked}>
            {compact(status.parked)}
          </span>
        ),
        "dead-letters": status.deadLetters > 0 && <Badge tone="warning">{compact(status.deadLetters)}</Badge>,
      }
    : {};
  troubles.cluster = !!cluster?.findings.length && <Badge tone="warning">{compact(cluster.findings.length)}</Badge>;
  return (
    <aside class="sidebar">
      <a class="brand" href={listLink("overview")}>
        <img src="icon.svg" alt="" width={24} height={24} />
        Escrow
      </a>
      <nav aria-label={t.shell.navigation}>
        {SECTIONS.filter(({ section }) => section !== "cluster" || cluster).map(({ section }) => (
          <a key={section} href={listLink(section)} aria-current={section === route.value.section && "page"}>
            <Icon name={section} />
            {t.sections[section]}
            {troubles[section]}
          </a>
        ))}
      </nav>
      <footer>
        <span class={`pulse ${lost ? "bad" : live ? "good" : "neutral"}`}>
          {lost ? t.shell.offline : live ? t.shell.live : t.shell.connecting}
        </span>
        {cluster ? (
          <span>{t.cluster.place(visible(cluster.node), cluster.shard)}</span>
        ) : (
          status && <span>v{status.version}</span>
        )}
      </footer>
    </aside>
  );
}
