// What an operator does and sees, by the roles and names that a screen reader would announce.

import assert from "node:assert/strict";
import { eventually } from "./scenario.js";

const MAX_TAB_STOPS = 40;

export function named(scope, role, name) {
  return scope.getByRole(role, { name, exact: true });
}

export function press(scope, name) {
  return named(scope, "button", name).click();
}

export function confirm(page, name) {
  return press(page.getByRole("dialog"), name);
}

export function sees(scope, text) {
  return eventually(async () => ((await scope.getByText(text).first().isVisible()) ? text : "not in view"), text);
}

/** The rows in view, by the text that names them. */
export function seesRows(scope, names) {
  return eventually(() => scope.getByRole("rowheader").allTextContents(), names);
}

export function seesHeading(page, text) {
  return eventually(() => page.getByRole("heading", { level: 1 }).allTextContents(), [text]);
}

export function seesFate(page, group, state) {
  return sees(named(page, "region", "Delivery").getByRole("listitem").filter({ hasText: group }), state);
}

export async function search(page, text) {
  await page.getByRole("search").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.insertText(text);
  await page.keyboard.press("Enter");
}

export function hasFocus(locator) {
  return locator.evaluate((element) => element === document.activeElement);
}

export async function tabTo(locator, key = "Tab") {
  for (let stops = 0; !(await hasFocus(locator)); stops++) {
    assert.ok(stops < MAX_TAB_STOPS, `The keyboard cannot reach ${locator}`);
    await locator.page().keyboard.press(key);
  }
}
