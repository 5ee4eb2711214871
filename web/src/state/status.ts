import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Status } from "../api/types";

export const StatusContext = createContext<Status | undefined>(undefined);

export function useStatus(): Status | undefined {
  return useContext(StatusContext);
}

export function useMayAct(): boolean {
  return useStatus()?.mayAct ?? false;
}

/** The broker's time, since the browser's clock may be wrong. */
export function useNow(): number {
  return useStatus()?.now ?? Date.now();
}
