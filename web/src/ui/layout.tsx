import { Fragment, type ComponentChildren, type JSX } from "preact";
import { useEffect, useId } from "preact/hooks";
import { listLink, type Section } from "../state/route";
import { t } from "../text";
import { visible } from "../text/untrusted";

interface PageProps {
  title: string;
  parent?: Section;
  intro?: string;
  badges?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, parent, intro, badges, actions, children }: PageProps): JSX.Element {
  useEffect(() => {
    document.title = `${visible(title)} · Escrow`;
  }, [title]);
  return (
    <>
      <header class="page-header">
        <div class="page-title">
          {parent && (
            <a class="parent" href={listLink(parent)}>
              {t.sections[parent]}
            </a>
          )}
          <div class="inline">
            <h1>{visible(title)}</h1>
            {badges}
          </div>
          {intro && <p>{intro}</p>}
        </div>
        <div class="actions">{actions}</div>
      </header>
      {children}
    </>
  );
}

interface CardProps {
  title: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, actions, children }: CardProps): JSX.Element {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        <div class="actions">{actions}</div>
      </header>
      {children}
    </section>
  );
}

export type Fact = [label: string, value: ComponentChildren];

/** Facts that do not apply are left out. */
export function Facts({ facts }: { facts: Fact[] }): JSX.Element {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value !== null && value !== undefined && value !== false)
        .map(([label, value]) => (
          <Fragment key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}

interface StatProps {
  label: string;
  value: string;
  note?: string;
  href?: string;
  alarm?: "warning" | "bad" | false;
}

export function Stat({ label, value, note, href, alarm }: StatProps): JSX.Element {
  const Tag = href ? "a" : "div";
  return (
    <Tag class={`stat ${alarm || ""}`} href={href}>
      <span>{label}</span>
      <strong>{value}</strong>
      {note && <small>{note}</small>}
    </Tag>
  );
}
