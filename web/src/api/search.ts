import { list } from "./client";
import type { Message, Page, Transaction } from "./types";

const LIMIT = 50;

export interface Hits {
  transactions: Page<Transaction>;
  messages: Page<Message>;
  "dead-letters": Page<Message>;
}

/** Leaves out the messages whose story is told on the page of one of `originals`. */
function without(page: Page<Message>, originals: (Transaction | Message)[]): Page<Message> {
  const isTold = ({ topic, content: { messageId } }: Message): boolean =>
    messageId !== "" &&
    originals.some((original) => original.topic === topic && original.content?.messageId === messageId);
  return { ...page, items: page.items.filter((message) => !isTold(message)) };
}

/** Each thing that was sent is one hit, however many deliveries, retries and dead letters it led to. */
export async function search(q: string, signal: AbortSignal): Promise<Hits> {
  const [transactions, all, dead] = await Promise.all([
    list<Transaction>("transactions", { q }, LIMIT, signal),
    list<Message>("messages", { q }, LIMIT, signal),
    list<Message>("dead-letters", { q }, LIMIT, signal),
  ]);
  const committed = transactions.items.filter(({ state }) => state === "committed");
  const sent = all.items.filter(({ group }) => group === null);
  const untold = without(
    { ...all, items: all.items.filter(({ group, deadReason }) => group !== null && deadReason === null) },
    [...sent, ...dead.items],
  );
  return {
    transactions,
    messages: without({ ...all, items: [...sent, ...untold.items] }, committed),
    "dead-letters": without(dead, [...committed, ...sent]),
  };
}
