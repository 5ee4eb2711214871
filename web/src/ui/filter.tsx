import type { JSX } from "preact";
import { useId, useLayoutEffect, useState } from "preact/hooks";
import { refinedLink, route } from "../state/route";

interface FilterProps {
  name: string;
  label: string;
  suggestions?: string[];
}

/** Edits one parameter of the route, so that the filtered list can be shared. */
export function Filter({ name, label, suggestions }: FilterProps): JSX.Element {
  const applied = route.value.query[name] ?? "";
  const [draft, setDraft] = useState(applied);
  const listId = useId();
  useLayoutEffect(() => setDraft(applied), [applied]);
  const apply = (value: string): void => location.assign(refinedLink({ [name]: value.trim() }));
  return (
    <>
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        autocomplete="off"
        spellcheck={false}
        list={suggestions && listId}
        value={draft}
        onInput={({ currentTarget: { value } }) => {
          setDraft(value);
          if (value === "") apply(value);
        }}
        onChange={(event) => apply(event.currentTarget.value)}
      />
      {suggestions && (
        <datalist id={listId}>
          {suggestions.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
    </>
  );
}
