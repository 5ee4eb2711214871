// What an application put in a message, whether or not it is still held back.

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Content } from "../api/types";
import { t } from "../text";
import { bytes } from "../text/numbers";
import { fromBase64, hexDump, indentJson, visible } from "../text/untrusted";
import { Choice } from "../ui/fields";
import { Icon } from "../ui/icon";
import { Card, Facts, type Fact } from "../ui/layout";
import { Badge } from "../ui/notices";
import { CopyButton, Id } from "../ui/values";

const MAX_SHOWN_CHARACTERS = 65_536;
/** 4,096 bytes and a little more, in whole groups of four. */
const MAX_SHOWN_BASE64 = 5504;
const PREVIEW_CHARACTERS = 200;

/** What people call a message: its business key if it has one. */
export function nameOf({ id, content }: { id: string; content: Content | null }): string {
  return content?.keys.join(" ") || content?.messageId || id;
}

export function contentFacts(content: Content | null): Fact[] {
  if (!content) return [];
  return [
    [t.fields.keys, content.keys.length > 0 && <Id value={content.keys.join(" ")} />],
    [t.fields.tag, content.tag && visible(content.tag)],
    [t.fields.messageId, content.messageId !== "" && <Id value={content.messageId} />],
    [t.fields.sentFrom, visible(content.bornHost)],
  ];
}

export function BodyPreview({ content }: { content: Content }): JSX.Element {
  if (content.bodyEncoding === "base64")
    return (
      <span class="muted">
        {t.messages.binary}, {bytes(content.storedBytes)}
      </span>
    );
  return <code class="muted">{visible(content.body.slice(0, PREVIEW_CHARACTERS))}</code>;
}

function download({ body, bodyEncoding, messageId }: Content): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(
    new Blob([bodyEncoding === "base64" ? fromBase64(body) : body], { type: "application/octet-stream" }),
  );
  link.download = `${messageId.replace(/\W/g, "") || "body"}.bin`;
  link.click();
  URL.revokeObjectURL(link.href);
}

export function BodyCard({ content }: { content: Content }): JSX.Element {
  const { body } = content;
  const binary = content.bodyEncoding === "base64";
  const limit = binary ? MAX_SHOWN_BASE64 : MAX_SHOWN_CHARACTERS;
  const [indent, setIndent] = useState(true);
  const { plain, json } = useMemo(() => {
    const start = body.slice(0, limit);
    return binary ? { plain: hexDump(fromBase64(start)), json: null } : { plain: start, json: indentJson(start) };
  }, [body, binary, limit]);
  const actions = (
    <>
      {binary && <Badge tone="neutral">{t.messages.binary}</Badge>}
      {json !== null && <Choice label={t.messages.indent} checked={indent} onChange={() => setIndent(!indent)} />}
      {!binary && <CopyButton text={body} />}
      <button
        class="quiet small"
        aria-label={t.common.download}
        title={t.common.download}
        onClick={() => download(content)}
      >
        <Icon name="download" />
      </button>
    </>
  );
  return (
    <Card
      title={
        <>
          {t.fields.body} <span class="muted">{bytes(content.storedBytes)}</span>
        </>
      }
      actions={body && actions}
    >
      {body ? (
        <pre class={binary ? "hex" : undefined} tabIndex={0}>
          {visible(indent && json !== null ? json : plain)}
        </pre>
      ) : (
        <p class="note">{t.messages.emptyBody}</p>
      )}
      {(content.bodyTruncated || body.length > limit) && <p class="note">{t.messages.clipped}</p>}
    </Card>
  );
}

export function PropertiesCard({ content }: { content: Content }): JSX.Element | null {
  const facts = Object.entries(content.properties).map(([name, value]): Fact => [
    visible(name),
    <code>{visible(value)}</code>,
  ]);
  return facts.length === 0 ? null : (
    <Card title={t.fields.properties}>
      <Facts facts={facts} />
    </Card>
  );
}
