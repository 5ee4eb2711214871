import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Finding } from "../api/types";
import { RELAXED_MS, useResource } from "../state/polling";
import { itemLink, listLink } from "../state/route";
import { t } from "../text";
import { visible } from "../text/untrusted";
import { Card } from "../ui/layout";
import { Loaded } from "../ui/loaded";
import { Callout } from "../ui/notices";

const SHOWN_AT_FIRST = 4;

/** Where the operator can do something about it. */
function remedyLink({ kind, subject: group }: Finding): string {
  switch (kind) {
    case "parkedTransactions":
      return listLink("transactions", { state: "parked", group });
    case "noProducer":
      return listLink("transactions", { state: "open", group });
    case "conflicts":
      return listLink("transactions", { state: "conflicted", group });
    case "deadLetters":
      return listLink("dead-letters", { group });
    case "sharedProducerGroup":
      return listLink("clients");
    case "disagreeingSubscriptions":
    case "missingTopic":
    case "groupHoldsDisk":
    case "diskFull":
      return group ? itemLink("groups", group) : listLink("groups");
    default:
      return listLink("cluster");
  }
}

export function FindingRow({ finding, linked = true }: { finding: Finding; linked?: boolean }): JSX.Element {
  const { message, advice } = t.overview.finding(finding);
  return (
    <Callout tone={finding.severity === "error" ? "bad" : "warning"} title={visible(message)} detail={visible(advice)}>
      {linked && (
        <a class="button" href={remedyLink(finding)}>
          {t.overview.inspect}
        </a>
      )}
    </Callout>
  );
}

export function Findings(): JSX.Element {
  const doctor = useResource<{ findings: Finding[] }>("doctor", RELAXED_MS);
  const [all, setAll] = useState(false);
  return (
    <Loaded from={doctor}>
      {({ findings }) => {
        if (findings.length === 0)
          return <Callout tone="good" title={t.overview.healthy} detail={t.overview.healthyDetail} />;
        const shown = all ? findings : findings.slice(0, SHOWN_AT_FIRST);
        const hidden = findings.length - shown.length;
        return (
          <Card
            title={t.overview.findings}
            actions={
              hidden > 0 && (
                <button class="link" onClick={() => setAll(true)}>
                  {t.overview.moreFindings(hidden)}
                </button>
              )
            }
          >
            {shown.map((finding, index) => (
              <FindingRow key={index} finding={finding} />
            ))}
          </Card>
        );
      }}
    </Loaded>
  );
}
