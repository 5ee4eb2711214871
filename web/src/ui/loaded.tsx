import type { ComponentChildren, JSX } from "preact";
import { refresh, type Polled } from "../state/polling";
import type { Section } from "../state/route";
import { t } from "../text";
import { explain } from "../text/errors";
import { Page } from "./layout";
import { Empty } from "./notices";

interface LoadedProps<T> {
  from: Polled<T>;
  /** What to say when the broker does not know it. */
  gone?: string;
  children: (data: T) => ComponentChildren;
}

/** Old data outlasts a lost connection, which the shell announces, but not a refusal such as 404. */
function usable<T>({ data, error }: Polled<T>): T | undefined {
  return error && error.status >= 400 && error.status < 500 ? undefined : data;
}

export function Loaded<T>({ from, gone, children }: LoadedProps<T>): JSX.Element {
  const data = usable(from);
  if (data !== undefined) return <>{children(data)}</>;
  if (!from.error) return <div class="loading">{t.common.loading}</div>;
  if (gone && from.error.status === 404) return <Empty icon="neutral" title={gone} />;
  return (
    <div role="alert">
      <Empty icon="bad" {...explain(from.error)}>
        <button onClick={refresh}>{t.common.retry}</button>
      </Empty>
    </div>
  );
}

/** For a page about one item, which needs a heading even while the item is missing. */
export function LoadedPage<T>({
  parent,
  name,
  ...props
}: LoadedProps<T> & { parent: Section; name: string }): JSX.Element {
  const content = <Loaded {...props} />;
  if (usable(props.from) !== undefined || !props.from.error) return content;
  return (
    <Page title={name} parent={parent}>
      <div class="card">{content}</div>
    </Page>
  );
}
