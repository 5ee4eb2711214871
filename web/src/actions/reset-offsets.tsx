import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { change } from "../api/client";
import { path } from "../api/path";
import { t } from "../text";
import { Dialog } from "../ui/dialog";
import { Choice, Field, textOf } from "../ui/fields";
import { toast } from "../ui/toasts";

const TARGETS = ["earliest", "latest", "time"] as const;

export function ResetOffsetsDialog({ group, topic }: { group: string; topic: string }): JSX.Element {
  // It starts on the one choice that needs typing, so that a stray Enter moves nothing.
  const [target, setTarget] = useState<(typeof TARGETS)[number]>("time");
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
      />
    </Dialog>
  );
}
