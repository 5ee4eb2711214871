import type { JSX } from "preact";
import { useCluster } from "../state/cluster";
import { language, theme } from "../state/preferences";
import { listLink } from "../state/route";
import { useStatus } from "../state/status";
import { t } from "../text";
import { visible } from "../text/untrusted";
import { openDialog } from "../ui/dialog";
import { textOf } from "../ui/fields";
import { Icon, type IconName } from "../ui/icon";
import { Badge } from "../ui/notices";
import { ShortcutsDialog } from "./shortcuts";

function SearchBox(): JSX.Element {
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    const q = textOf(new FormData(event.target as HTMLFormElement), "q").trim();
    if (q) location.assign(listLink("search", { q }));
  };
  return (
    <form class="search" role="search" onSubmit={submit}>
      <Icon name="search" />
      <input
        name="q"
        aria-label={t.search.label}
        aria-keyshortcuts="/"
        placeholder={t.search.placeholder}
        autocomplete="off"
        spellcheck={false}
        onFocus={(event) => event.currentTarget.select()}
        onKeyDown={(event) => {
          if (event.key === "Escape") event.currentTarget.blur();
        }}
      />
      <kbd aria-hidden="true">/</kbd>
    </form>
  );
}

function Tool({ icon, label, onClick }: { icon: IconName; label: string; onClick: () => void }): JSX.Element {
  return (
    <button class="quiet" aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

export function TopBar(): JSX.Element {
  const cluster = useCluster().data;
  const account = useStatus() ?? cluster;
  const otherLanguage = language.value === "en" ? "zh" : "en";
  const otherTheme = theme.value === "light" ? "dark" : "light";
  return (
    <header class="top-bar">
      <SearchBox />
      <div class="actions">
        {account?.user && <span class="muted">{visible(account.user)}</span>}
        {account && !account.mayAct && <Badge tone="neutral">{t.shell.readOnly}</Badge>}
        <button class="quiet" lang={otherLanguage} onClick={() => language.set(otherLanguage)}>
          {t.shell.otherLanguage}
        </button>
        <Tool icon={otherTheme} label={t.shell.switchTo[otherTheme]} onClick={() => theme.set(otherTheme)} />
        <Tool icon="keyboard" label={t.shell.shortcuts} onClick={() => openDialog(<ShortcutsDialog />)} />
      </div>
    </header>
  );
}
