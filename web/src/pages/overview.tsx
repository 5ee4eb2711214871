import type { JSX } from "preact";
import type { Status } from "../api/types";
import { Charts } from "../parts/charts";
import { connectAdvice } from "../parts/connect-advice";
import { Findings } from "../parts/findings";
import { listLink } from "../state/route";
import { useStatus } from "../state/status";
import { t } from "../text";
import { bytes, count } from "../text/numbers";
import { duration } from "../text/times";
import { Page, Stat } from "../ui/layout";
import { Badge, Callout } from "../ui/notices";

function Stats({ status }: { status: Status }): JSX.Element {
  const words = t.overview;
  const inState = (state: string): string => listLink("transactions", { state });
  return (
    <div class="stats card">
      <Stat
        label={words.pending}
        value={count(status.pending)}
        href={inState("pending")}
        note={status.pending > 0 ? words.oldest(duration(status.oldestPendingAgeMs)) : words.awaitingVerdict}
      />
      <Stat
        label={words.parked}
        value={count(status.parked)}
        note={words.outOfChecks}
        href={inState("parked")}
        alarm={status.parked > 0 && "bad"}
      />
      <Stat
        label={words.conflicts}
        value={count(status.conflicted)}
        note={words.contradicted}
        href={inState("conflicted")}
        alarm={status.conflicted > 0 && "warning"}
      />
      <Stat
        label={t.sections["dead-letters"]}
        value={count(status.deadLetters)}
        note={words.awaitingReplay}
        href={listLink("dead-letters")}
        alarm={status.deadLetters > 0 && "warning"}
      />
      <Stat
        label={words.lag}
        value={count(status.lag)}
        note={words.acrossGroups(status.groups)}
        href={listLink("groups")}
      />
      <Stat
        label={words.disk}
        value={bytes(status.diskUsedBytes)}
        note={words.free(bytes(status.diskAvailableBytes))}
        alarm={status.refusingSends && "bad"}
      />
    </div>
  );
}

export function OverviewPage(): JSX.Element {
  const status = useStatus();
  return (
    <Page
      title={t.sections.overview}
      intro={
        status && t.overview.summary(status.brokerName, status.clusterName, duration(status.now - status.startedAt))
      }
      badges={status?.durability === "ASYNC_FLUSH" && <Badge tone="warning">{t.overview.asyncFlush}</Badge>}
    >
      {status && (
        <>
          <Stats status={status} />
          {status.topics === 0 && <Callout tone="info" title={t.overview.welcome} detail={connectAdvice(status)} />}
          <Findings />
          <Charts key={status.startedAt} />
        </>
      )}
    </Page>
  );
}
