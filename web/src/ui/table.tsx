import type { ComponentChildren, JSX } from "preact";
import { t } from "../text";
import { visible } from "../text/untrusted";

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  /** `number` aligns right, `preview` takes the spare width, and `wrap` may use several lines. */
  kind?: "number" | "preview" | "wrap";
}

/** How one kind of thing is listed. */
export interface Rows<T> {
  id: (row: T) => string;
  /** The first column, which names the row and may lead to its page. */
  head: { title: string; text: (row: T) => string; href?: (row: T) => string };
  columns: Column<T>[];
}

export interface Selection<T> {
  ids: ReadonlySet<string>;
  allows: (row: T) => boolean;
  set: (ids: ReadonlySet<string>) => void;
}

/** The whole row follows its link, unless the click was on a control or ended a selection of text. */
function followRow(event: MouseEvent, href: string): void {
  if ((event.target as Element).closest("a, button, .pick") || getSelection()?.toString()) return;
  location.assign(href);
}

function PickPage<T>({
  items,
  id,
  selection,
}: {
  items: T[];
  id: Rows<T>["id"];
  selection: Selection<T>;
}): JSX.Element {
  const ids = items.filter(selection.allows).map(id);
  const all = ids.length > 0 && ids.every((each) => selection.ids.has(each));
  return (
    <input
      type="checkbox"
      aria-label={t.selection.page}
      disabled={ids.length === 0}
      checked={all}
      indeterminate={!all && selection.ids.size > 0}
      onChange={() => selection.set(new Set(all ? [] : ids))}
    />
  );
}

function PickRow<T>({ id, name, selection }: { id: string; name: string; selection: Selection<T> }): JSX.Element {
  const toggle = (): void => {
    const ids = new Set(selection.ids);
    if (!ids.delete(id)) ids.add(id);
    selection.set(ids);
  };
  return <input type="checkbox" aria-label={t.selection.row(name)} checked={selection.ids.has(id)} onChange={toggle} />;
}

export function Table<T>({
  rows: { id, head, columns },
  items,
  selection,
}: {
  rows: Rows<T>;
  items: T[];
  selection?: Selection<T>;
}): JSX.Element {
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {selection && (
              <td class="pick">
                <PickPage items={items} id={id} selection={selection} />
              </td>
            )}
            <th scope="col">{head.title}</th>
            {columns.map(({ title, kind }) => (
              <th key={title} scope="col" class={kind}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => {
            const href = head.href?.(item);
            const name = visible(head.text(item));
            return (
              <tr
                key={id(item)}
                class={href && "linked"}
                onClick={href ? (event) => followRow(event, href) : undefined}
              >
                {selection && (
                  <td class="pick">
                    {selection.allows(item) && <PickRow id={id(item)} name={name} selection={selection} />}
                  </td>
                )}
                <th scope="row" title={name}>
                  {href ? <a href={href}>{name}</a> : name}
                </th>
                {columns.map(({ title, kind, cell }) => (
                  <td key={title} class={kind}>
                    {cell(item)}
                  </td>
                ))}
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
