import { Store } from "./store";

/** A choice that outlives the page, where the browser allows storage. */
function preference<T extends string>(name: string, choices: readonly T[], fallback: T): Store<T> {
  const store = new Store(fallback);
  try {
    const storage = localStorage;
    store.set(choices.find((choice) => choice === storage.getItem(name)) ?? fallback);
    store.subscribe((value) => storage.setItem(name, value));
  } catch {
    // Storage is blocked, so the choice lasts until the page is left.
  }
  return store;
}

export const language = preference("escrow.language", ["en", "zh"], navigator.language.startsWith("zh") ? "zh" : "en");

export const theme = preference(
  "escrow.theme",
  ["light", "dark"],
  matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light",
);
