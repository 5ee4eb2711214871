import type { ComponentChildren, JSX } from "preact";
import { Icon, type IconName } from "./icon";

export type Tone = "good" | "info" | "neutral" | "warning" | "bad";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export interface NoticeProps {
  title: string;
  detail?: string;
  /** What can be done about it. */
  children?: ComponentChildren;
}

export function Callout({ tone, title, detail, children }: NoticeProps & { tone: Tone }): JSX.Element {
  return (
    <div class={`callout ${tone}`}>
      <Icon name={tone} />
      <div class="callout-text">
        <strong>{title}</strong>
        {detail && <p>{detail}</p>}
      </div>
      {children && <div class="actions">{children}</div>}
    </div>
  );
}

export function Empty({ icon, title, detail, children }: NoticeProps & { icon: IconName }): JSX.Element {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      {detail && <p>{detail}</p>}
      {children && <div class="actions">{children}</div>}
    </div>
  );
}
