import { render } from "preact";
import { App } from "./shell/app";
import { listenForShortcuts } from "./shell/shortcuts";
import { language, theme } from "./state/preferences";
import "./styles/index.css";
import { t } from "./text";

function applyPreferences(): void {
  document.documentElement.lang = t.languageTag;
  document.documentElement.dataset.theme = theme.value;
}

applyPreferences();
language.subscribe(applyPreferences);
theme.subscribe(applyPreferences);
listenForShortcuts();
render(<App />, document.body.appendChild(Object.assign(document.createElement("div"), { className: "app" })));
