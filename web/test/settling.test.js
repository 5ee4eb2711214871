import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import {
  confirm,
  hasFocus,
  named,
  press,
  search,
  sees,
  seesFate,
  seesHeading,
  seesRows,
  tabTo,
} from "./support/operator.js";
import { COMMIT, Consumer, Producer, ROLLBACK, UNKNOWN } from "./support/remoting.js";
import { eventually, POLLED_AFTER_DELETION, scenario, suite, untilParked } from "./support/scenario.js";

async function park(broker, keys) {
  const checkout = new Producer(broker, "checkout");
  const halves = await Promise.all(keys.map((key) => checkout.sendHalf("orders", `${key} paid`, { KEYS: key })));
  await untilParked(broker, keys.length);
  return { checkout, halves };
}

async function bury(broker, keys) {
  const checkout = new Producer(broker, "checkout");
  for (const key of keys) await checkout.send("orders", `${key} paid`, { KEYS: key });
  const billing = await Consumer.subscribe(broker, "billing", "orders");
  await billing.consume({ rejects: () => true });
  return billing;
}

suite("Settling", () => {
  scenario(
    "a parked transaction is found by its key, committed in one click and seen consumed",
    async ({ broker, page, open }) => {
      await park(broker, ["order-1234", "order-1235"]);
      const billing = await Consumer.subscribe(broker, "billing", "orders");
      assert.deepEqual(await billing.consume(), []);

      await open();
      await sees(named(page, "region", "Needs attention"), "2 transactions parked");
      await search(page, "order-1234");
      await seesHeading(page, "order-1234");
      await sees(page, "Parked after 2 checks without a verdict");
      await press(page, "Commit");
      await seesFate(page, "billing", "Waiting");

      assert.deepEqual(await billing.consume(), ["order-1234 paid"]);
      await seesFate(page, "billing", "Consumed");
      const steps = await named(page, "region", "Timeline").locator("strong").allTextContents();
      assert.deepEqual([...new Set(steps)].sort(), [
        "Asked a producer",
        "Check answered UNKNOWN",
        "Committed by an operator",
        "Half message stored",
        "Parked: no checks left",

        "Published",
      ]);
    },
  );

  scenario(
    "a dead letter is found by its key, replayed in one click and seen consumed by that group only",
    async ({ broker, page, open }) => {
      const billing = await bury(broker, ["order-77"]);
      const shipping = await Consumer.subscribe(broker, "shipping", "orders");
      assert.deepEqual(await shipping.consume(), ["order-77 paid"]);

      await open();
      await search(page, "order-77");
      await seesFate(page, "billing", "Dead letter");
      await seesFate(page, "shipping", "Consumed");
      await press(page, "Replay");
      await sees(page, "Replayed 1 dead letter");

      await eventually(() => billing.consume(), ["order-77 paid"]);
      await seesFate(page, "billing", "Consumed");
      assert.deepEqual(await shipping.consume(), []);
    },
  );

  scenario(
    "dead letters are exported, deleted after a question, and replayed in bulk",
    async ({ broker, page, open }) => {
      const billing = await bury(broker, ["a", "b", "c", "d"]);
      await open("dead-letters");
      await seesRows(page, ["d", "c", "b", "a"]);
      const [download] = await Promise.all([
        page.waitForEvent("download"),
        named(page, "link", "Export JSONL").click(),
      ]);
      const lines = (await readFile(await download.path(), "utf8")).trim().split("\n");
      assert.deepEqual(
        lines.map((line) => JSON.parse(line).content.body),
        ["a paid", "b paid", "c paid", "d paid"],
      );

      await named(page, "link", "b").click();
      await sees(page, "billing could not consume this message");
      await press(page, "Delete");
      await confirm(page, "Delete");
      await seesRows(page, ["d", "c", "a"]);

      await named(page, "link", "d").click();
      await press(page, "Replay");
      await seesFate(page, "billing", "Retrying");

      await page.goBack();
      await seesRows(page, ["c", "a"]);
      await page.getByLabel("Select all on this page").check();
      await press(page, "Replay");
      await confirm(page, "Replay");
      await sees(page, "No dead letters");
      assert.deepEqual((await billing.consume()).sort(), ["a paid", "c paid", "d paid"]);
    },
    { expectedErrors: POLLED_AFTER_DELETION },
  );

  scenario("a bulk commit reaches every page of a filtered list, and nothing else", async ({ broker, page, open }) => {
    const keys = Array.from({ length: 60 }, (_, index) => `order-${index}`);
    const { checkout } = await park(broker, keys);
    await checkout.sendHalf("refunds", "refund", { KEYS: "refund-1" });
    await untilParked(broker, 61);

    await open("transactions?state=parked&topic=orders");
    await seesRows(page, keys.slice(0, 50));
    await named(page, "link", "Next").click();
    await seesRows(page, keys.slice(50));
    await named(page, "link", "Previous").click();
    await seesRows(page, keys.slice(0, 50));

    await page.getByLabel("Select all on this page").check();
    await page.getByRole("button", { name: "Select all pages" }).click();
    await sees(page, "60 selected");
    await press(page, "Commit");
    await sees(page, "Commit 60 transactions?");
    await confirm(page, "Commit");
    await sees(page, "Committed 60 transactions");
    await named(page, "link", "Clear filters").click();
    await seesRows(page, ["refund-1"]);
  });

  scenario("the keyboard alone rolls back, and a stray Enter does not", async ({ broker, page, open }) => {
    await park(broker, ["order-1", "order-2"]);
    await open();
    await seesHeading(page, "Overview");
    await page.keyboard.type("gt");
    await seesRows(page, ["order-2", "order-1"]);
    await tabTo(page.getByLabel("Select order-1"));
    await page.keyboard.press("Space");
    const rollBack = named(page.getByRole("main"), "button", "Roll back");
    await tabTo(rollBack, "Shift+Tab");

    await page.keyboard.press("Enter");
    await sees(page, "Roll back 1 transaction?");
    await page.keyboard.press("Enter");
    await eventually(() => page.locator("dialog").count(), 0);
    assert.equal((await broker.get("status")).parked, 2);
    assert.ok(await hasFocus(rollBack));

    await page.keyboard.press("Enter");
    await tabTo(named(page.getByRole("dialog"), "button", "Roll back"));
    await page.keyboard.press("Enter");
    await sees(page.getByRole("row", { name: "order-1" }), "Rolled back");
    assert.equal((await broker.get("status")).parked, 1);
  });

  scenario("checking again settles a parked transaction once its producer knows", async ({ broker, page, open }) => {
    const { checkout } = await park(broker, ["order-5"]);
    checkout.answer = COMMIT;
    await open("search?q=order-5");
    await press(page, "Check again");
    await sees(page, "Committed by the answer to a check");
  });

  scenario(
    "a rollback inferred from checks can be overturned, which shows as a conflict",
    async ({ broker, page, open }) => {
      const checkout = new Producer(broker, "checkout");
      checkout.answer = ROLLBACK;
      await checkout.end(await checkout.sendHalf("orders", "paid", { KEYS: "order-6" }), UNKNOWN);
      await open("search?q=order-6");
      await press(page, "Commit anyway");
      await confirm(page, "Commit anyway");
      await sees(page, "Its verdicts contradict each other");
      await open("transactions?state=conflicted");
      await seesRows(page, ["order-6"]);
    },
  );

  scenario("an action that the sender has overtaken is reported as refused", async ({ broker, page, open }) => {
    const { checkout, halves } = await park(broker, ["order-8"]);
    await open("search?q=order-8");
    await press(page, "Roll back");
    await checkout.end(halves[0], COMMIT);
    await confirm(page, "Roll back");
    await sees(page.getByRole("status"), "1 refused");
    await sees(page, "Committed by its sender");
  });
});
