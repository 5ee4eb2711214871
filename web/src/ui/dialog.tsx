import { createContext, type ComponentChildren, type JSX } from "preact";
import { useContext, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { asApiError, type ApiError } from "../api/client";
import { refresh } from "../state/polling";
import { route } from "../state/route";
import { Store, useStore } from "../state/store";
import { t } from "../text";
import { explain } from "../text/errors";
import { Callout } from "./notices";

const current = new Store<JSX.Element | null>(null);
route.subscribe(() => current.set(null));

export function openDialog(dialog: JSX.Element): void {
  current.set(dialog);
}

export function Dialogs(): JSX.Element | null {
  return useStore(current);
}

const FaultyField = createContext<string | undefined>(undefined);

/** Whether the last attempt to submit was refused because of this field. */
export function useIsFaulty(name: string): boolean {
  return useContext(FaultyField) === name;
}

interface DialogProps {
  title: string;
  /** Without it, the dialog only informs. When `run` throws, the dialog stays and shows why. */
  submit?: { label: string; danger?: boolean; run: (form: FormData) => Promise<void> };
  children: ComponentChildren;
}

/** Focus starts on the first field, or else on Cancel, so that a stray Enter destroys nothing. */
export function Dialog({ title, submit, children }: DialogProps): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError>();
  useLayoutEffect(() => element.current?.showModal(), []);

  const send = async (form: HTMLFormElement): Promise<void> => {
    if (busy) return;
    setBusy(true);
    try {
      await submit?.run(new FormData(form));
      element.current?.close();
    } catch (cause) {
      const refusal = asApiError(cause);
      setError(refusal);
      const field = form.elements.namedItem(refusal.field ?? "");
      if (field instanceof HTMLElement) field.focus();
    }
    setBusy(false);
    refresh();
  };

  return (
    <dialog ref={element} aria-labelledby={titleId} onClose={() => current.set(null)}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void send(event.currentTarget);
        }}
      >
        <h2 id={titleId}>{title}</h2>
        <FaultyField.Provider value={error?.field}>{children}</FaultyField.Provider>
        {error && (
          <div role="alert">
            <Callout tone="bad" {...explain(error)} />
          </div>
        )}
        <footer class="actions">
          <button type="button" onClick={() => element.current?.close()}>
            {submit ? t.common.cancel : t.common.close}
          </button>
          {submit && (
            <button class={submit.danger ? "danger" : "primary"} aria-disabled={busy}>
              {submit.label}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}
