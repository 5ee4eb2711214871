// Creating, changing and deleting topics and groups.

import type { ComponentChildren, JSX } from "preact";
import { ApiError, change, LARGEST_PAGE, list } from "../api/client";
import { path } from "../api/path";
import type { Group, Topic } from "../api/types";
import { itemLink, leaveFor, listLink } from "../state/route";
import { useMayAct } from "../state/status";
import { t } from "../text";
import { Dialog, openDialog } from "../ui/dialog";
import { Choice, Field, numberOf, textOf } from "../ui/fields";
import { Icon } from "../ui/icon";
import { toast } from "../ui/toasts";

type Collection = "topics" | "groups";

/** The API's PUT also changes what exists, so creating under a taken name would overwrite its settings. */
async function refuseIfTaken(collection: Collection, name: string): Promise<void> {
  const { items } = await list<{ name: string }>(collection, { q: name }, LARGEST_PAGE);
  if (items.some((item) => item.name === name)) throw new ApiError(400, t.common.nameTaken, "name");
}

interface SettingsProps {
  collection: Collection;
  /** Undefined to create one. */
  existing: string | undefined;
  read: (form: FormData) => object;
  children: ComponentChildren;
}

function SettingsDialog({ collection, existing, read, children }: SettingsProps): JSX.Element {
  const run = async (form: FormData): Promise<void> => {
    const name = existing ?? textOf(form, "name").trim();
    if (!existing) await refuseIfTaken(collection, name);
    await change("PUT", path([collection, name]), read(form));
    toast({ tone: "good", title: t.common.saved(name) });
    location.assign(itemLink(collection, name));
  };
  return (
    <Dialog
      title={existing ? t.common.editTitle(existing) : t[collection].create}
      submit={{ label: existing ? t.common.save : t.common.create, run }}
    >
      {!existing && <Field name="name" label={t.fields.name} hint={t.common.nameHint} required />}
      {children}
    </Dialog>
  );
}

export function TopicDialog({ topic }: { topic?: Topic }): JSX.Element {
  const read = (form: FormData): object => ({
    queues: numberOf(form, "queues"),
    readable: form.has("readable"),
    writable: form.has("writable"),
  });
  return (
    <SettingsDialog collection="topics" existing={topic?.name} read={read}>
      <Field
        name="queues"
        label={t.fields.queues}
        hint={topic && t.topics.queuesHint}
        type="number"
        min={1}
        max={1024}
        required
        defaultValue={String(topic?.queues ?? 4)}
      />
      <Choice name="writable" label={t.topics.writable} defaultChecked={topic?.writable ?? true} />
      <Choice name="readable" label={t.topics.readable} defaultChecked={topic?.readable ?? true} />
    </SettingsDialog>
  );
}

export function GroupDialog({ group }: { group?: Group }): JSX.Element {
  const read = (form: FormData): object => ({
    maxRetries: numberOf(form, "maxRetries"),
    consumeEnabled: form.has("consumeEnabled"),
    ordered: form.has("ordered"),
  });
  return (
    <SettingsDialog collection="groups" existing={group?.name} read={read}>
      <Field
        name="maxRetries"
        label={t.fields.maxRetries}
        hint={t.groups.maxRetriesHint}
        type="number"
        min={0}
        max={65535}
        required
        defaultValue={String(group?.maxRetries ?? 16)}
      />
      <Choice name="consumeEnabled" label={t.groups.consumeEnabled} defaultChecked={group?.consumeEnabled ?? true} />
      <Choice name="ordered" label={t.groups.ordered} defaultChecked={group?.ordered ?? false} />
    </SettingsDialog>
  );
}

function DeleteDialog({ collection, name }: { collection: Collection; name: string }): JSX.Element {
  const run = async (form: FormData): Promise<void> => {
    if (textOf(form, "name").trim() !== name) throw new ApiError(400, t.common.nameDiffers, "name");
    await change("DELETE", path([collection, name]));
    toast({ tone: "good", title: t.common.deleted(name) });
    await leaveFor(listLink(collection));
  };
  return (
    <Dialog title={t.common.deleteTitle(name)} submit={{ label: t.common.delete, danger: true, run }}>
      <p>{t[collection].consequence}</p>
      <Field name="name" label={t.common.typeToConfirm} required />
    </Dialog>
  );
}

export function CreateButton({ collection }: { collection: Collection }): JSX.Element | null {
  if (!useMayAct()) return null;
  return (
    <button class="primary" onClick={() => openDialog(collection === "topics" ? <TopicDialog /> : <GroupDialog />)}>
      <Icon name="plus" />
      {t[collection].create}
    </button>
  );
}

export function ManageButtons({
  editor,
  ...item
}: {
  collection: Collection;
  name: string;
  editor: JSX.Element;
}): JSX.Element {
  return (
    <>
      <button class="destructive" onClick={() => openDialog(<DeleteDialog {...item} />)}>
        {t.common.delete}
      </button>
      <button onClick={() => openDialog(editor)}>{t.common.edit}</button>
    </>
  );
}
