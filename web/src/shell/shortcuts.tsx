import type { JSX } from "preact";
import { listLink } from "../state/route";
import { t } from "../text";
import { Dialog, openDialog } from "../ui/dialog";
import { Facts, type Fact } from "../ui/layout";
import { SECTIONS } from "./sections";

const CHORD_MS = 1500;

export function ShortcutsDialog(): JSX.Element {
  const facts: Fact[] = [
    [t.search.label, <kbd>/</kbd>],
    ...SECTIONS.map(({ section, shortcut }): Fact => [
      t.sections[section],
      <>
        <kbd>g</kbd> <kbd>{shortcut}</kbd>
      </>,
    ]),
    [t.shell.shortcuts, <kbd>?</kbd>],
  ];
  return (
    <Dialog title={t.shell.shortcuts}>
      <Facts facts={facts} />
    </Dialog>
  );
}

export function listenForShortcuts(): void {
  let chordEndsAt = 0;
  addEventListener("keydown", (event) => {
    const typing = (event.target as Element).matches("input:not([type=checkbox]), textarea");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    const destination = event.timeStamp < chordEndsAt && SECTIONS.find(({ shortcut }) => shortcut === event.key);
    chordEndsAt = 0;
    if (destination) location.assign(listLink(destination.section));
    else if (event.key === "g") chordEndsAt = event.timeStamp + CHORD_MS;
    else if (event.key === "?") openDialog(<ShortcutsDialog />);
    else if (event.key === "/") document.querySelector<HTMLElement>("[role=search] input")?.focus();
    else return;
    event.preventDefault();
  });
}
