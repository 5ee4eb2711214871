import { list } from "../api/client";
import { RARE_MS, usePolled } from "./polling";

const MAX_SUGGESTIONS = 200;

/** Names to suggest in a filter. Any other can still be typed. */
export function useNames(collection: "topics" | "groups"): string[] | undefined {
  const { data } = usePolled(
    collection,
    (signal) => list<{ name: string }>(collection, {}, MAX_SUGGESTIONS, signal),
    RARE_MS,
  );
  return data?.items.map(({ name }) => name);
}
