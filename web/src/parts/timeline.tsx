import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Delivery, Story, StoryEvent } from "../api/types";
import { t } from "../text";
import { dateTime, duration, timeOfDay } from "../text/times";
import { visible } from "../text/untrusted";
import { Card } from "../ui/layout";
import { Badge, type Tone } from "../ui/notices";

/** So many events at each end are never folded away. */
const ALWAYS_SHOWN = 5;

const TONES: Record<StoryEvent["kind"], Tone> = {
  stored: "info",
  asked: "neutral",
  unknown: "neutral",
  commit: "good",
  rollback: "warning",
  parked: "bad",
  givenUp: "warning",
  recheck: "info",
  scheduled: "info",
  published: "good",
};

function headline({ kind, source }: StoryEvent): string {
  if (kind !== "commit" && kind !== "rollback" && kind !== "unknown") return t.timeline[kind];
  if (source === "operator" && kind !== "unknown") return t.timeline.byOperator[kind];
  return t.timeline.answer[source === "sender" ? "sender" : "check"](kind.toUpperCase());
}

function Entry({
  event,
  began,
  delivery,
}: {
  event: StoryEvent;
  began: number;
  delivery: Delivery | null;
}): JSX.Element {
  const placed =
    event.kind === "published" &&
    delivery &&
    delivery.offset !== null &&
    t.timeline.place(delivery.queue, delivery.offset);
  return (
    <li class={event.conflict ? "bad" : TONES[event.kind]}>
      <time title={dateTime(event.time)}>{timeOfDay(event.time, "millisecond")}</time>
      <div class="inline">
        <strong>{headline(event)}</strong>
        {event.conflict && <Badge tone="bad">{t.transactions.conflict}</Badge>}
        {event.kind === "rollback" && !event.final && !event.conflict && (
          <Badge tone="neutral">{t.timeline.notFinal}</Badge>
        )}
        <span class="muted">{placed || visible(event.who ?? "")}</span>
      </div>
      <span class="muted">{event.time > began && `+${duration(event.time - began)}`}</span>
    </li>
  );
}

export function TimelineCard({ story: { transaction, events, delivery } }: { story: Story }): JSX.Element {
  const [unfolded, setUnfolded] = useState(false);
  const routine = events
    .slice(ALWAYS_SHOWN, -ALWAYS_SHOWN)
    .filter(({ kind }) => kind === "asked" || kind === "unknown");
  const folded = new Set(unfolded || routine.length < 3 ? [] : routine);
  return (
    <Card title={t.timeline.title}>
      {events[0]?.kind !== "stored" && <p class="note">{t.timeline.expired}</p>}
      <ol class="timeline">
        {events.map((event, index) => {
          if (!folded.has(event))
            return <Entry key={index} event={event} began={transaction.storedAt} delivery={delivery} />;
          return (
            event === routine[0] && (
              <li key={index} class="neutral">
                <span />
                <div>
                  <button class="link" onClick={() => setUnfolded(true)}>
                    {t.timeline.folded(folded.size)}
                  </button>
                </div>
              </li>
            )
          );
        })}
      </ol>
    </Card>
  );
}
