import type { JSX } from "preact";
import { DeadLetterButton } from "../actions/settle";
import type { Delivery, Fate } from "../api/types";
import { itemLink } from "../state/route";
import { useMayAct, useNow } from "../state/status";
import { t } from "../text";
import { relative } from "../text/times";
import { Card } from "../ui/layout";
import { Badge, type Tone } from "../ui/notices";
import { ItemLink } from "../ui/values";

const TONES: Record<Fate["state"], Tone> = {
  waiting: "info",
  consumed: "good",
  filtered: "neutral",
  retrying: "warning",
  dead: "bad",
  discarded: "neutral",
};

function FateRow({ fate: { group, state, attempts, nextAttemptAt, deadLetterId } }: { fate: Fate }): JSX.Element {
  const now = useNow();
  const mayAct = useMayAct();
  const notes = [
    attempts > 0 && t.fates.attempts(attempts),
    nextAttemptAt !== null && t.fates.nextAttempt(relative(nextAttemptAt, now)),
  ];
  return (
    <li>
      <ItemLink section="groups" name={group} />
      <Badge tone={TONES[state]}>{t.fates.states[state]}</Badge>
      <span class="muted">{notes.filter(Boolean).join(" · ")}</span>
      {state === "dead" && deadLetterId !== null && (
        <div class="actions">
          <a class="button" href={itemLink("dead-letters", deadLetterId)}>
            {t.common.details}
          </a>
          {mayAct && <DeadLetterButton action="replay" ids={[deadLetterId]} />}
        </div>
      )}
    </li>
  );
}

/** What each consumer group has made of a message. */
export function FatesCard({ delivery: { groups } }: { delivery: Delivery }): JSX.Element {
  return (
    <Card title={t.fates.title}>
      {groups.length === 0 ? (
        <p class="note">{t.fates.nobody}</p>
      ) : (
        <ul class="fates">
          {groups.map((fate) => (
            <FateRow key={fate.group} fate={fate} />
          ))}
        </ul>
      )}
    </Card>
  );
}
