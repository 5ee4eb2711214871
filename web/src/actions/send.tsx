import type { JSX } from "preact";
import { ApiError, change } from "../api/client";
import type { Topic } from "../api/types";
import { t } from "../text";
import { Dialog } from "../ui/dialog";
import { Field, numberOf, textOf } from "../ui/fields";
import { toast } from "../ui/toasts";

function parseProperties(text: string): Record<string, string> {
  const lines = text.split(/\r?\n/).filter((line) => line.trim() !== "");
  return Object.fromEntries(
    lines.map((line) => {
      const equals = line.indexOf("=");
      if (equals < 1) throw new ApiError(400, t.messages.badProperty(line), "properties");
      return [line.slice(0, equals).trim(), line.slice(equals + 1).trim()];
    }),
  );
}

export function SendDialog({ topic }: { topic: Topic }): JSX.Element {
  const run = async (form: FormData): Promise<void> => {
    const delay = numberOf(form, "delayMs");
    await change("POST", "messages", {
      topic: topic.name,
      body: textOf(form, "body"),
      tag: textOf(form, "tag").trim() || undefined,
      keys: textOf(form, "keys").split(/\s+/).filter(Boolean),
      properties: parseProperties(textOf(form, "properties")),
      queue: numberOf(form, "queue"),
      delayMs: delay ? delay * 1000 : undefined,
    });
    toast({ tone: "good", title: t.messages.sentTo(topic.name) });
  };
  return (
    <Dialog title={t.messages.sendTitle(topic.name)} submit={{ label: t.messages.sendButton, run }}>
      <Field name="body" label={t.fields.body} lines={5} />
      <div class="field-pair">
        <Field name="keys" label={t.fields.keys} hint={t.messages.keysHint} />
        <Field name="tag" label={t.fields.tag} />
        <Field
          name="queue"
          label={t.fields.queue}
          type="number"
          min={0}
          max={topic.queues - 1}
          placeholder={t.messages.anyQueue}
        />
        <Field name="delayMs" label={t.messages.delay} type="number" min={0} placeholder="0" />
      </div>
      <Field name="properties" label={t.fields.properties} hint={t.messages.propertiesHint} lines={2} />
    </Dialog>
  );
}
