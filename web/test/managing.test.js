import assert from "node:assert/strict";
import { confirm, named, press, sees, seesHeading, seesRows } from "./support/operator.js";
import { Consumer, Producer } from "./support/remoting.js";
import { eventually, POLLED_AFTER_DELETION, scenario, suite } from "./support/scenario.js";

const READER = { username: "auditor", password: "only-looking" };
const ADMIN = { username: "operator", password: "may-change-things" };
const ACCOUNTS = `
accounts:
  - { accessKey: ${READER.username}, secretKey: ${READER.password}, readOnly: true }
  - { accessKey: ${ADMIN.username}, secretKey: ${ADMIN.password}, admin: true }
`;

suite("Managing", () => {
  scenario(
    "a topic is created, sent to, changed and deleted",
    async ({ broker, page, open }) => {
      await open("topics");
      await sees(page, "No topics yet");
      await press(page, "New topic");
      const name = named(page, "textbox", "Name");
      await name.fill("no spaces");
      await confirm(page, "Create");
      await sees(page.getByRole("dialog"), "That is not valid");
      assert.equal(await name.getAttribute("aria-invalid"), "true");
      await name.fill("orders|eu%1");
      await named(page, "spinbutton", "Queues").fill("2");
      await confirm(page, "Create");
      await seesRows(named(page, "region", "Queues"), ["0", "1"]);

      await press(page, "Send a message");
      await named(page, "textbox", "Body").fill('{"order":9007199254740993}');
      await named(page, "textbox", "Keys").fill("order-9");
      await named(page, "textbox", "Properties").fill("region=eu=west");
      await confirm(page, "Send");
      await named(page, "link", "order-9").click();
      await sees(named(page, "region", "Properties"), "eu=west");
      assert.equal(await page.locator("pre").textContent(), '{\n  "order": 9007199254740993\n}');

      await page.goBack();
      await press(page, "Edit");
      await page.getByLabel("Producers may write").uncheck();
      await confirm(page, "Save");
      await sees(page, "Read only");

      await press(page, "Delete");
      await page.getByLabel("Type its name to confirm").fill("orders");
      await confirm(page, "Delete");
      await sees(page, "The name does not match.");
      await page.getByLabel("Type its name to confirm").fill("orders|eu%1");
      await confirm(page, "Delete");
      await sees(page, "No topics yet");
      assert.equal((await broker.get("status")).topics, 0);
    },
    { expectedErrors: new RegExp(`status of 400|${POLLED_AFTER_DELETION.source}`) },
  );

  scenario(
    "a group is created, paused and deleted, and its name cannot be taken twice",
    async ({ broker, page, open }) => {
      const create = async (retries) => {
        await open("groups");
        await press(page, "New group");
        await named(page, "textbox", "Name").fill("billing");
        await page.getByLabel("Retry limit").fill(retries);
        await confirm(page, "Create");
      };
      await create("3");
      await seesHeading(page, "billing");
      await create("9");
      await sees(page, "That name is already in use.");
      await confirm(page, "Cancel");

      await named(page, "link", "billing").click();
      await press(page, "Edit");
      await page.getByLabel("Members may consume").uncheck();
      await confirm(page, "Save");
      await sees(page, "Paused");
      const { group } = await broker.get("groups/billing");
      assert.deepEqual([group.maxRetries, group.consumeEnabled], [3, false]);

      await press(page, "Delete");
      await page.getByLabel("Type its name to confirm").fill("billing");
      await confirm(page, "Delete");
      await sees(page, "No consumer groups yet");
    },
    { expectedErrors: POLLED_AFTER_DELETION },
  );

  scenario(
    "a client leads to its group, whose offsets are reset to a time and to the end",
    async ({ broker, page, open }) => {
      const checkout = new Producer(broker, "checkout");
      for (const body of ["one", "two"]) await checkout.send("orders", body);
      const billing = await Consumer.subscribe(broker, "billing", "orders");
      await billing.consume();
      const lag = async () => (await broker.get("groups/billing")).group.lag;

      await open("clients");
      await named(page, "link", "billing").click();
      await seesRows(named(page, "region", "Members"), ["billing@1"]);
      await press(page, "Reset offsets");
      // A minute ago in Shanghai. Taken for UTC, it would be in the future and move nothing.
      await page
        .getByLabel("Local time")
        .fill(new Date(Date.now() + 8 * 3_600_000 - 60_000).toISOString().slice(0, 16));
      await confirm(page, "Reset offsets");
      await eventually(lag, 2);

      await eventually(() => page.locator("dialog").count(), 0);
      await press(page, "Reset offsets");
      await page.getByLabel("The end").check();
      await confirm(page, "Reset offsets");
      await eventually(lag, 0);
    },
    { context: { timezoneId: "Asia/Shanghai" } },
  );

  scenario(
    "a read-only account sees what an admin made, and is offered no action",
    async ({ broker, page, open }) => {
      const authorization = `Basic ${btoa(`${ADMIN.username}:${ADMIN.password}`)}`;
      for (const path of ["topics/orders", "groups/billing"]) {
        const headers = { authorization, "content-type": "application/json" };
        assert.equal((await fetch(`${broker.url}api/v1/${path}`, { method: "PUT", headers, body: "{}" })).status, 200);
      }
      for (const [route, heading] of [
        ["topics", "Topics"],
        ["topics/orders", "orders"],
        ["groups/billing", "billing"],
      ]) {
        await open(route);
        await seesHeading(page, heading);
        await sees(page.getByRole("banner"), "Read-only");
        assert.equal(await page.getByRole("main").getByRole("button").count(), 0);
      }
    },
    { broker: { accounts: ACCOUNTS }, context: { httpCredentials: READER } },
  );
});
