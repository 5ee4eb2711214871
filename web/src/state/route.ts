import { path, type Query } from "../api/path";
import { Store } from "./store";

export type Section =
  "overview" | "transactions" | "messages" | "dead-letters" | "topics" | "groups" | "clients" | "cluster";

export interface Route {
  section: string;
  item: string | undefined;
  query: Record<string, string | undefined>;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    // Typed by hand, a name such as %RETRY%billing is not escaped.
    return segment;
  }
}

function currentRoute(): Route {
  const [, section, item, search] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return {
    section: section || "overview",
    item: item ? decode(item) : undefined,
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}

export const route = new Store(currentRoute());
addEventListener("hashchange", () => route.set(currentRoute()));

export function listLink(section: Section | "search", query?: Query): string {
  return `#/${path([section], query)}`;
}

export function itemLink(section: Section, item: string): string {
  return `#/${path([section, item])}`;
}

/** The list in view with some parameters changed, from its first page unless `changes` has a cursor. */
export function refinedLink(changes: Query): string {
  return `#/${path([route.value.section], { ...route.value.query, cursor: null, ...changes })}`;
}

/** Leaves the page of something that is gone. Resolves once that page no longer polls, so a refresh may follow. */
export function leaveFor(link: string): Promise<void> {
  return new Promise((resolve) => {
    addEventListener("hashchange", () => setTimeout(resolve), { once: true });
    location.replace(link);
  });
}
