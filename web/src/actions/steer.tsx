// Moving leads and replicas between the nodes of a cluster.

import type { JSX } from "preact";
import { change } from "../api/client";
import { path } from "../api/path";
import type { Cluster, ClusterNode, Shard } from "../api/types";
import { t } from "../text";
import { visible } from "../text/untrusted";
import { Dialog, openDialog } from "../ui/dialog";
import { Choice, Field, numberOf, textOf } from "../ui/fields";
import { toast } from "../ui/toasts";

const MAX_SHARDS = 64;

export function TransferButton({ shard, nodes }: { shard: Shard; nodes: ClusterNode[] }): JSX.Element | null {
  const able = nodes.filter(
    ({ name, alive, draining }) => alive && !draining && name !== shard.leader && shard.inSync.includes(name),
  );
  if (able.length === 0) return null;
  const run = async (form: FormData): Promise<void> => {
    const to = textOf(form, "to");
    await change("POST", path(["cluster", "shards", String(shard.shard), "transfer"]), { to });
    toast({ tone: "good", title: t.cluster.transferred(visible(to), shard.shard) });
  };
  const dialog = (
    <Dialog title={t.cluster.transferTitle(shard.shard)} submit={{ label: t.cluster.transfer, run }}>
      <p>{t.cluster.transferConsequence}</p>
      {able.map(({ name }, index) => (
        <Choice key={name} type="radio" name="to" value={name} label={visible(name)} defaultChecked={index === 0} />
      ))}
    </Dialog>
  );
  return <button onClick={() => openDialog(dialog)}>{t.cluster.transfer}</button>;
}

export function NodeButton({ name, action }: { name: string; action: "drain" | "undrain" | "remove" }): JSX.Element {
  const label = t.cluster.actions[action];
  const run = async (): Promise<void> => {
    const node = ["cluster", "nodes", name];
    await (action === "remove" ? change("DELETE", path(node)) : change("POST", path([...node, action])));
    toast({ tone: "good", title: t.cluster.done[action](visible(name)) });
  };
  const dialog = (
    <Dialog title={t.cluster.confirm[action](visible(name))} submit={{ label, danger: action === "remove", run }}>
      <p>{t.cluster.consequence[action]}</p>
    </Dialog>
  );
  return <button onClick={() => openDialog(dialog)}>{label}</button>;
}

export function GrowButton({ cluster }: { cluster: Cluster }): JSX.Element {
  const least = cluster.shards.length + 1;
  const run = async (form: FormData): Promise<void> => {
    await change("POST", "cluster/grow", { shards: numberOf(form, "shards") });
    toast({ tone: "good", title: t.cluster.grown });
  };
  const dialog = (
    <Dialog title={t.cluster.grow} submit={{ label: t.cluster.grow, run }}>
      <Field
        name="shards"
        label={t.cluster.shardsInAll}
        hint={t.cluster.growConsequence}
        type="number"
        min={least}
        max={MAX_SHARDS}
        required
        defaultValue={String(least)}
      />
    </Dialog>
  );
  return <button onClick={() => openDialog(dialog)}>{t.cluster.grow}</button>;
}
