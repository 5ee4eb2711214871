// Buttons that settle transactions and dead letters, one at a time or in bulk.

import type { JSX } from "preact";
import { change } from "../api/client";
import type { DeadLetterAction, Outcome, TransactionAction } from "../api/types";
import { t } from "../text";
import { visible } from "../text/untrusted";
import { ActionButton } from "../ui/action-button";
import { Dialog, openDialog } from "../ui/dialog";
import { toast } from "../ui/toasts";

const MAX_IDS_PER_REQUEST = 1000;

function report(outcomes: Outcome[], done: (n: number) => string): void {
  const having = (wanted: Outcome["outcome"]): Outcome[] => outcomes.filter(({ outcome }) => outcome === wanted);
  const [changed, unchanged, refused] = [having("done"), having("unchanged"), having("refused")];
  const parts = [
    changed.length > 0 && done(changed.length),
    unchanged.length > 0 && t.selection.unchanged(unchanged.length),
    refused.length > 0 && t.selection.refused(refused.length),
  ];
  toast({
    tone: refused.length > 0 ? "warning" : "good",
    title: parts.filter(Boolean).join(" · "),
    detail: visible(refused[0]?.message ?? ""),
  });
}

interface Targets {
  ids: string[];
  onDone?: () => void | Promise<void>;
}

interface SettleProps extends Targets {
  collection: "transactions" | "dead-letters";
  action: TransactionAction | DeadLetterAction;
  label: string;
  look?: "primary" | "destructive";
  done: (n: number) => string;
  /** Without it, one click acts. */
  question?: { title: string; consequence: string };
}

function Settle({ collection, action, ids, label, look, done, question, onDone }: SettleProps): JSX.Element {
  const run = async (): Promise<void> => {
    const outcomes: Outcome[] = [];
    for (let first = 0; first < ids.length; first += MAX_IDS_PER_REQUEST) {
      if (first > 0) toast({ tone: "info", title: t.selection.progress(first, ids.length) });
      const body = { action, ids: ids.slice(first, first + MAX_IDS_PER_REQUEST) };
      outcomes.push(...(await change<{ results: Outcome[] }>("POST", `${collection}/actions`, body)).results);
    }
    report(outcomes, done);
    await onDone?.();
  };
  if (!question)
    return (
      <ActionButton class={look} run={run}>
        {label}
      </ActionButton>
    );
  const ask = (): void =>
    openDialog(
      <Dialog title={question.title} submit={{ label, danger: look === "destructive", run }}>
        <p>{question.consequence}</p>
      </Dialog>,
    );
  return (
    <button class={look} onClick={ask}>
      {label}
    </button>
  );
}

function transactionAction(action: TransactionAction): Pick<SettleProps, "collection" | "action" | "label" | "done"> {
  return {
    collection: "transactions",
    action,
    label: t.transactions.actions[action],
    done: t.transactions.done[action],
  };
}

function verdictQuestion(action: "commit" | "rollback", ids: string[]): SettleProps["question"] {
  return { title: t.transactions.confirm[action](ids.length), consequence: t.transactions.consequence[action] };
}

export function TransactionButtons(targets: Targets): JSX.Element {
  const { ids } = targets;
  return (
    <>
      <Settle {...targets} {...transactionAction("recheck")} />
      <Settle
        {...targets}
        {...transactionAction("rollback")}
        look="destructive"
        question={verdictQuestion("rollback", ids)}
      />
      <Settle
        {...targets}
        {...transactionAction("commit")}
        look="primary"
        question={ids.length > 1 ? verdictQuestion("commit", ids) : undefined}
      />
    </>
  );
}

/** A rollback that was only inferred from checks gives way to a commit. */
export function OverturnButton({ id }: { id: string }): JSX.Element {
  return (
    <Settle
      ids={[id]}
      {...transactionAction("commit")}
      label={t.transactions.overturn}
      question={verdictQuestion("commit", [id])}
    />
  );
}

export function DeadLetterButton({ action, ...targets }: Targets & { action: DeadLetterAction }): JSX.Element {
  const words = t.deadLetters;
  const question = { title: words.confirm[action](targets.ids.length), consequence: words.consequence[action] };
  return (
    <Settle
      {...targets}
      collection="dead-letters"
      action={action}
      label={words.actions[action]}
      done={words.done[action]}
      look={action === "delete" ? "destructive" : "primary"}
      question={action === "delete" || targets.ids.length > 1 ? question : undefined}
    />
  );
}
