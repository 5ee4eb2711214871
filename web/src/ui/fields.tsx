import type { InputHTMLAttributes, JSX } from "preact";
import { useId } from "preact/hooks";
import { useIsFaulty } from "./dialog";

interface FieldProps extends InputHTMLAttributes<HTMLInputElement> {
  /** As the API calls it, so that a refusal can point at it. */
  name: string;
  label: string;
  hint?: string;
  /** Makes it a text area. */
  lines?: number;
}

export function Field({ label, hint, lines, name, ...input }: FieldProps): JSX.Element {
  const id = useId();
  const shared = {
    id,
    name,
    spellcheck: false,
    "aria-invalid": useIsFaulty(name),
    "aria-describedby": hint && `${id}-hint`,
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {lines ? <textarea rows={lines} {...shared} /> : <input autocomplete="off" {...shared} {...input} />}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Choice({ label, ...input }: InputHTMLAttributes<HTMLInputElement> & { label: string }): JSX.Element {
  return (
    <label class="choice">
      <input type="checkbox" {...input} />
      {label}
    </label>
  );
}

export function textOf(form: FormData, name: string): string {
  const value = form.get(name);
  return typeof value === "string" ? value : "";
}

/** Undefined for an empty field, which leaves it out of the request. */
export function numberOf(form: FormData, name: string): number | undefined {
  const text = textOf(form, name);
  return text === "" ? undefined : Number(text);
}
