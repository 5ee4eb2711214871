import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { itemLink, listLink, type Section } from "../state/route";
import { useNow } from "../state/status";
import { t } from "../text";
import { dateTime, relative } from "../text/times";
import { visible } from "../text/untrusted";
import { Icon } from "./icon";

const COPIED_MS = 1500;

export function None(): JSX.Element {
  return <span class="muted">–</span>;
}

export function Ago({ time }: { time: number }): JSX.Element {
  return (
    <time dateTime={new Date(time).toISOString()} title={dateTime(time)}>
      {relative(time, useNow())}
    </time>
  );
}

export function Moment({ time }: { time: number }): JSX.Element {
  return (
    <>
      {dateTime(time)}{" "}
      <span class="muted">
        <Ago time={time} />
      </span>
    </>
  );
}

export function ItemLink({ section, name }: { section: Section; name: string }): JSX.Element {
  return <a href={itemLink(section, name)}>{visible(name)}</a>;
}

/** A producer group has no page of its own, so it leads to its transactions. */
export function ProducerGroupLink({ name }: { name: string }): JSX.Element {
  return <a href={listLink("transactions", { group: name })}>{visible(name)}</a>;
}

export function Names({ names, link }: { names: string[]; link: (name: string) => JSX.Element }): JSX.Element {
  if (names.length === 0) return <None />;
  return <>{names.flatMap((name, index) => [index > 0 && ", ", link(name)])}</>;
}

export function CopyButton({ text }: { text: string }): JSX.Element | null {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(() => setCopied(false), COPIED_MS);
    return () => clearTimeout(timer);
  }, [copied]);
  // Browsers offer the clipboard only over HTTPS and on loopback.
  if (!isSecureContext) return null;
  const label = copied ? t.common.copied : t.common.copy;
  return (
    <button
      class="quiet small"
      aria-label={label}
      title={label}
      onClick={() => void navigator.clipboard.writeText(text).then(() => setCopied(true))}
    >
      <Icon name={copied ? "tick" : "copy"} />
    </button>
  );
}

export function Id({ value }: { value: string }): JSX.Element {
  return (
    <span class="id">
      <code>{visible(value)}</code>
      <CopyButton text={value} />
    </span>
  );
}
