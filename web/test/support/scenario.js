import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { chromium } from "playwright-core";
import { Broker } from "./broker.js";

const PATIENCE_MS = 20_000;
const SCENARIO_MS = 120_000;

/** The page of something that is being deleted may poll once more before the answer to the deletion arrives. */
export const POLLED_AFTER_DELETION = /status of 404/;

let browser;

/** Scenarios that share a browser. They mostly wait for polls, so several run at once. */
export function suite(title, scenarios) {
  describe(title, { concurrency: 3 }, () => {
    before(async () => {
      browser = await chromium.launch({
        executablePath: process.env.CHROMIUM,
        args: ["--disable-gpu", "--disable-quic"],
      });
    });
    after(() => browser.close());
    scenarios();
  });
}

/**
 * A test with a broker and a browser profile of its own. It fails on any console error (a CSP violation is one) that
 * `expectedErrors` does not match, and on any request that leaves the broker and what it has `allow`ed.
 */
export function scenario(title, run, { broker: brokerOptions, context: contextOptions, expectedErrors, long } = {}) {
  const skip = long && !process.env.ESCROW_LONG && "runs with ESCROW_LONG=1";
  it(title, { timeout: SCENARIO_MS, skip }, async (test) => {
    const broker = await Broker.create(brokerOptions);
    const context = await browser.newContext({
      locale: "en-US",
      viewport: { width: 1440, height: 900 },
      ...contextOptions,
    });
    test.after(async () => {
      await context.close();
      await broker.remove();
    });
    const problems = [];
    context.setDefaultTimeout(PATIENCE_MS);
    context.on("weberror", (error) => problems.push(error.error().stack));
    const allowed = [broker.url];
    context.on("request", (request) => allowed.some((url) => request.url().includes(url)) || problems.push(request.url()));
    context.on("console", (message) => {
      if (message.type() === "error" && !expectedErrors?.test(message.text()))
        problems.push(`${message.text()} ${message.location().url}`);
    });
    const page = await context.newPage();
    const open = (route = "") => page.goto(`${broker.url}#/${route}`);
    await run({ test, broker, page, open, allow: (url) => allowed.push(url) });
    assert.deepEqual(problems, []);
  });
}

/** Waits for `read` to give `expected`. */
export async function eventually(read, expected) {
  const deadline = Date.now() + PATIENCE_MS;
  let actual;
  while (!isDeepStrictEqual((actual = await read()), expected) && Date.now() < deadline) await sleep(50);
  assert.deepEqual(actual, expected);
}

export function untilParked(broker, count) {
  return eventually(async () => (await broker.get("status")).parked, count);
}
