import { useEffect, useRef, useState } from "preact/hooks";
import { asApiError, get, type ApiError } from "../api/client";
import { Store } from "./store";

export const LIVE_MS = 2000;
export const RELAXED_MS = 5000;
export const RARE_MS = 60_000;
/** An answer that was slow to make is asked for less often: the pause is at least this many times as long. */
const PAUSE_FACTOR = 5;
const MAX_PAUSE_MS = 60_000;

const refreshes = new Store<void>(undefined);

/** Reloads all that is in view. */
export function refresh(): void {
  refreshes.set();
}

document.addEventListener("visibilitychange", () => {
  if (!document.hidden) refresh();
});

export interface Polled<T> {
  /** The last good answer. It stays when a later request fails. */
  data?: T;
  error?: ApiError;
}

/** Loads at once, afresh when `key` changes, and then at intervals while the tab is visible and not `paused`. */
export function usePolled<T>(
  key: string,
  load: (signal: AbortSignal) => Promise<T>,
  intervalMs: number,
  paused = false,
): Polled<T> {
  const [state, setState] = useState<Polled<T> & { key?: string }>({});
  const latest = useRef({ load, paused });
  latest.current = { load, paused };

  useEffect(() => {
    let timer: number | undefined;
    let running: AbortController | undefined;
    const stop = (): void => {
      clearTimeout(timer);
      running?.abort();
    };
    const poll = (): void => {
      if (latest.current.paused) timer = setTimeout(poll, intervalMs);
      else if (!document.hidden) void run();
    };
    const run = async (): Promise<void> => {
      stop();
      const { signal } = (running = new AbortController());
      const began = performance.now();
      const result = await latest.current.load(signal).then(
        (data): Polled<T> => ({ data }),
        (error: unknown): Polled<T> => ({ error: asApiError(error) }),
      );
      if (signal.aborted) return;
      setState((before) => ({ key, data: before.key === key ? before.data : undefined, ...result }));
      const pause = result.error ? 0 : Math.min(PAUSE_FACTOR * (performance.now() - began), MAX_PAUSE_MS);
      timer = setTimeout(poll, Math.max(intervalMs, pause));
    };
    void run();
    const unsubscribe = refreshes.subscribe(() => void run());
    return () => {
      stop();
      unsubscribe();
    };
  }, [key, intervalMs]);

  return state.key === key ? state : {};
}

export function useResource<T>(target: string, intervalMs: number): Polled<T> {
  return usePolled(target, () => get<T>(target), intervalMs);
}
