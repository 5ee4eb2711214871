import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { change } from "../api/client";
import { path } from "../api/path";
import { t } from "../text";
import { dateTime } from "../text/times";
import { Dialog } from "../ui/dialog";
import { Choice, Field, textOf } from "../ui/fields";
import { toast } from "../ui/toasts";

const TARGETS = ["time", "earliest", "latest"] as const;
const HOUR_MS = 3_600_000;

export function ResetOffsetsDialog({ group, topic }: { group: string; topic: string }): JSX.Element {
  const [target, setTarget] = useState<(typeof TARGETS)[number]>("time");
  const [anHourAgo] = useState(() => dateTime(Date.now() - HOUR_MS).replace(" ", "T"));
  const run = async (form: FormData): Promise<void> => {
    const to = target === "time" ? new Date(textOf(form, "to")).getTime() : target;
    await change("POST", path(["groups", group, "reset-offsets"]), { topic, to });
    toast({ tone: "good", title: t.groups.resetDone(topic) });
  };
  return (
    <Dialog title={t.groups.resetTitle(topic)} submit={{ label: t.groups.reset, danger: true, run }}>
      <p>{t.groups.resetConsequence}</p>
      <fieldset>
        <legend>{t.groups.resetTo}</legend>
        {TARGETS.map((each) => (
          <Choice
            key={each}
            type="radio"
            name="target"
            label={t.groups.targets[each]}
            checked={each === target}
            onChange={() => setTarget(each)}
          />
        ))}
      </fieldset>
      <Field
        name="to"
        label={t.groups.localTime}
        type="datetime-local"
        step={1}
        required
        disabled={target !== "time"}
        defaultValue={anHourAgo}
      />
    </Dialog>
  );
}
