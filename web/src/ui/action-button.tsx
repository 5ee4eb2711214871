import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { refresh } from "../state/polling";
import { explain } from "../text/errors";
import { toast } from "./toasts";

interface ActionButtonProps {
  class?: string;
  run: () => Promise<void>;
  children: ComponentChildren;
}

/** Acts on one click. While busy it is not `disabled`, which would throw the keyboard's focus away. */
export function ActionButton({ run, ...button }: ActionButtonProps): JSX.Element {
  const [busy, setBusy] = useState(false);
  const act = async (): Promise<void> => {
    if (busy) return;
    setBusy(true);
    await run().catch((error: unknown) => toast({ tone: "bad", ...explain(error) }));
    setBusy(false);
    refresh();
  };
  return <button {...button} aria-disabled={busy} onClick={() => void act()} />;
}
