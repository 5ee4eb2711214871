import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { named, press, search, sees, seesHeading, seesRows } from "./support/operator.js";
import { COMMIT, Consumer, Producer } from "./support/remoting.js";
import { eventually, scenario, suite, untilParked } from "./support/scenario.js";

suite("Viewing", () => {
  // First, so that the others run while it sends.
  scenario(
    "a filter finds what lies beyond an empty page of the API",
    async ({ broker, page, open }) => {
      const checkout = new Producer(broker, "checkout");
      for (let thousands = 0; thousands < 110; thousands++) {
        await Promise.all(Array.from({ length: 1000 }, () => checkout.sendHalf("orders", "paid")));
      }
      await checkout.sendHalf("refunds", "refunded", { KEYS: "refund-1" });
      const filter = "transactions?state=pending&topic=refunds";
      assert.deepEqual((await broker.get(filter)).items, []);
      await open(filter);
      await seesRows(page, ["refund-1"]);
    },
    { broker: { settings: { transactionTimeOut: 600_000 } }, long: true },
  );

  scenario("a new broker says what to do on every page, and its charts come alive", async ({ broker, page, open }) => {
    await open();
    await sees(page, `127.0.0.1:${(await broker.get("status")).nameServerPort} as its name server address`);
    const advice = {
      Transactions: "No transactions yet",
      Messages: "No topics yet",
      "Dead letters": "No dead letters",
      Topics: "No topics yet",
      "Consumer groups": "No consumer groups yet",
      Clients: "No client is connected",
    };
    for (const [section, text] of Object.entries(advice)) {
      await named(page, "link", section).click();
      await seesHeading(page, section);
      await sees(page, text);
    }

    await open();
    await new Producer(broker, "checkout").sendHalf("orders", "paid");
    await sees(page.getByRole("figure", { name: "Parked and dead" }), "Parked 1");
    await eventually(() => page.getByText("Collecting samples").count(), 0);
    assert.equal(await page.locator("figure canvas").count(), 8);
  });

  scenario("a search lists several hits once each, and explains none", async ({ broker, page, open }) => {
    const checkout = new Producer(broker, "checkout");
    await checkout.end(await checkout.sendHalf("orders", "paid", { KEYS: "order-1" }), COMMIT);
    await checkout.send("emails", "receipt", { KEYS: "order-1 mail-1" });
    await (await Consumer.subscribe(broker, "billing", "orders")).consume({ rejects: () => true });
    await open();
    await search(page, "order-1");
    await seesRows(page, ["order-1", "order-1 mail-1"]);
    await search(page, "order-2");
    await sees(page, "No transaction or message has this key or id");
  });

  scenario(
    "a link reopens the same filtered list, and a dead link says so",
    async ({ broker, page, open }) => {
      const checkout = new Producer(broker, "checkout");
      await checkout.sendHalf("orders", "paid", { KEYS: "订单&1#/?" });
      await checkout.sendHalf("orders", "paid", { KEYS: "order-2" });
      await untilParked(broker, 2);
      await open("transactions");
      await named(page, "navigation", "State").getByRole("link", { name: "Parked" }).click();
      await page.getByLabel("Key or id").fill("订单&1#/?");
      await page.keyboard.press("Enter");
      await seesRows(page, ["订单&1#/?"]);

      const colleague = await page.context().newPage();
      await colleague.goto(page.url());
      await seesRows(colleague, ["订单&1#/?"]);
      assert.equal(await colleague.getByLabel("Key or id").inputValue(), "订单&1#/?");
      await sees(colleague.locator("[aria-current=page]"), "Parked");

      await open("topics/gone");
      await sees(page, "Not found");
      await open("dead-letters/1");
      await sees(page, "It may have been replayed or deleted.");
      await open("nowhere");
      await seesHeading(page, "There is no such page");
    },
    { expectedErrors: /status of 404/ },
  );

  scenario(
    "Chinese and dark follow the browser, and a choice outlasts a reload",
    async ({ broker, page, open }) => {
      const look = () =>
        page.evaluate(() => [document.documentElement.lang, getComputedStyle(document.body).colorScheme]);
      await new Producer(broker, "checkout").sendHalf("orders", "paid", { KEYS: "order-1" });
      await untilParked(broker, 1);
      await open();
      await sees(page, "有 1 个事务已挂起");
      assert.deepEqual(await look(), ["zh-CN", "dark"]);
      await named(page, "link", "查看").click();
      await named(page, "link", "order-1").click();
      await sees(page, "回查 2 次仍无结论，已挂起");

      await press(page, "切换到浅色模式");
      await press(page, "English");
      await sees(page, "Parked after 2 checks");
      await page.reload();
      await sees(page, "Parked after 2 checks");
      assert.deepEqual(await look(), ["en", "light"]);
    },
    { context: { locale: "zh-CN", colorScheme: "dark" } },
  );

  scenario("markup, escapes and binary data stay text", async ({ broker, page, open }) => {
    const markup = "<img/src=x/onerror=alert(1)>";
    const binary = Buffer.from([0xff, 0x00, 0x3c, 0x62, 0x3e]);
    const checkout = new Producer(broker, "checkout");
    await checkout.send("orders", `${markup}\x1b[31m\u202e`, { KEYS: markup, TAGS: markup, [markup]: "=1+1" });
    await checkout.send("orders", binary, { KEYS: "binary" });
    const elementsMade = () => page.locator("main img").count();

    await open("messages?topic=orders");
    await seesRows(page, ["binary", markup]);
    assert.equal(await elementsMade(), 0);
    await search(page, markup);
    await seesHeading(page, markup);
    await sees(named(page, "region", "Properties"), markup);
    assert.equal(await page.locator("pre").textContent(), `${markup}\\u001b[31m\\u202e`);
    assert.equal(await elementsMade(), 0);

    await search(page, "binary");
    await sees(page, /ff 00 3c 62 3e\s+\.\.<b>/);
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
    assert.deepEqual(await readFile(await download.path()), binary);
  });

  scenario(
    "a lost connection is announced, keeps the page and heals by itself",
    async ({ broker, page, open }) => {
      await new Producer(broker, "checkout").send("orders", "paid");
      await open("topics");
      await seesRows(page, ["orders"]);
      await broker.stop();
      await sees(page.getByRole("alert"), "Connection lost");
      await seesRows(page, ["orders"]);

      await broker.start();
      await new Producer(broker, "checkout").send("refunds", "paid");
      await seesRows(page, ["orders", "refunds"]);
      await eventually(() => page.getByRole("alert").count(), 0);
    },
    { expectedErrors: /net::ERR_/ },
  );
});
