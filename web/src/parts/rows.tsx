// The tables that more than one page shows.

import type { Client, Message, Transaction } from "../api/types";
import { itemLink } from "../state/route";
import { t } from "../text";
import { count } from "../text/numbers";
import { visible } from "../text/untrusted";
import type { Column, Rows } from "../ui/table";
import { Ago, ItemLink, Names, None, ProducerGroupLink } from "../ui/values";
import { MessageBadge, TransactionBadges } from "./badges";
import { BodyPreview, nameOf } from "./content";

function topicColumn(): Column<{ topic: string }> {
  return { title: t.fields.topic, cell: ({ topic }) => <ItemLink section="topics" name={topic} /> };
}

function bodyColumn(): Column<Message | Transaction> {
  return {
    title: t.fields.body,
    kind: "preview",
    cell: ({ content }) => (content ? <BodyPreview content={content} /> : <None />),
  };
}

function storedColumn(): Column<{ storedAt: number }> {
  return { title: t.fields.stored, kind: "number", cell: ({ storedAt }) => <Ago time={storedAt} /> };
}

function byKey(section: "transactions" | "messages" | "dead-letters"): Omit<Rows<Message | Transaction>, "columns"> {
  return { id: ({ id }) => id, head: { title: t.fields.key, text: nameOf, href: ({ id }) => itemLink(section, id) } };
}

export function transactionRows(): Rows<Transaction> {
  return {
    ...byKey("transactions"),
    columns: [
      { title: t.fields.state, cell: (transaction) => <TransactionBadges transaction={transaction} /> },
      topicColumn(),
      { title: t.fields.producerGroup, cell: ({ group }) => (group ? <ProducerGroupLink name={group} /> : <None />) },
      bodyColumn(),
      { title: t.fields.checks, kind: "number", cell: ({ checks }) => count(checks) },
      storedColumn(),
    ],
  };
}

export function messageRows(): Rows<Message> {
  return {
    ...byKey("messages"),
    columns: [
      topicColumn(),
      { title: t.fields.tag, cell: ({ content }) => (content.tag ? visible(content.tag) : <None />) },
      bodyColumn(),
      { title: t.fields.queue, kind: "number", cell: ({ queue }) => queue },
      {
        title: t.fields.offset,
        kind: "number",
        cell: (message) => (
          <>
            <MessageBadge message={message} /> {message.offset}
          </>
        ),
      },
      storedColumn(),
    ],
  };
}

export function deadLetterRows(): Rows<Message> {
  return {
    ...byKey("dead-letters"),
    columns: [
      {
        title: t.fields.consumerGroup,
        cell: ({ group }) => (group ? <ItemLink section="groups" name={group} /> : <None />),
      },
      topicColumn(),
      { title: t.fields.reason, cell: ({ deadReason }) => (deadReason ? t.deadLetters.reasons[deadReason] : <None />) },
      bodyColumn(),
      { title: t.fields.attempts, kind: "number", cell: ({ attempts }) => count(attempts) },
      storedColumn(),
    ],
  };
}

export function clientRows(): Rows<Client> {
  return {
    id: ({ id, address }) => `${address} ${id}`,
    head: { title: t.fields.client, text: ({ id }) => id },
    columns: [
      { title: t.fields.address, cell: ({ address }) => <code>{address}</code> },
      { title: t.fields.language, cell: ({ language }) => (language ? visible(language) : <None />) },
      {
        title: t.fields.producerGroups,
        kind: "wrap",
        cell: ({ producerGroups }) => (
          <Names names={producerGroups} link={(name) => <ProducerGroupLink name={name} />} />
        ),
      },
      {
        title: t.fields.consumerGroups,
        kind: "wrap",
        cell: ({ consumerGroups }) => (
          <Names names={consumerGroups} link={(name) => <ItemLink section="groups" name={name} />} />
        ),
      },
    ],
  };
}
