import type { JSX } from "preact";
import { Store, useStore } from "../state/store";
import { t } from "../text";
import { Icon } from "./icon";
import { Callout, type Tone } from "./notices";

const SHOWN_MS = 5000;

interface Toast {
  tone: Tone;
  title: string;
  detail?: string;
}

const current = new Store<Toast | null>(null);
let timer: number | undefined;

/** Good news goes by itself. Bad news stays until it is closed or replaced. */
export function toast(news: Toast): void {
  clearTimeout(timer);
  current.set(news);
  if (news.tone === "good" || news.tone === "info") timer = setTimeout(() => current.set(null), SHOWN_MS);
}

export function Toasts(): JSX.Element {
  const news = useStore(current);
  return (
    <div class="toasts" role="status">
      {news && (
        <Callout {...news}>
          <button class="quiet small" aria-label={t.common.close} onClick={() => current.set(null)}>
            <Icon name="close" />
          </button>
        </Callout>
      )}
    </div>
  );
}
