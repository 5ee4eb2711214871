import assert from "node:assert/strict";
import { startCluster } from "./support/cluster.js";
import { confirm, named, press, sees, seesHeading, seesRows } from "./support/operator.js";
import { eventually, scenario, suite } from "./support/scenario.js";

suite("A cluster", () => {
  scenario("a single node offers no cluster page", async ({ page, open }) => {
    await open("cluster");
    await sees(page, "This is a single node");
    assert.equal(await named(page, "link", "Cluster").count(), 0);
  });

  scenario(
    "a follower shows the cluster, leads to the leader, and takes the lead",
    async ({ test, page, allow }) => {
      const nodes = await startCluster(test, ["a", "b", "c"]);
      for (const node of Object.values(nodes)) allow(node.url);
      const { leader } = (await nodes.a.get("cluster")).shards[0];
      const [follower, other] = Object.keys(nodes).filter((name) => name !== leader);
      const shards = named(page, "region", "Shards");

      await page.goto(`${nodes[follower].url}#/topics`);
      await sees(page, `Node ${leader} leads shard 0`);
      await seesHeading(page, "Cluster");
      await seesRows(named(page, "region", "Nodes"), ["a", "b", "c"]);
      await sees(shards, "3 / 3");
      assert.equal(await named(shards, "link", leader).getAttribute("href"), nodes[leader].url);
      await named(page, "link", "Open this page there").click();
      await seesHeading(page, "Topics");
      assert.equal(page.url(), `${nodes[leader].url}#/topics`);

      await page.goto(`${nodes[follower].url}#/cluster`);
      await press(shards, "Transfer");
      await named(page, "radio", follower).check();
      await confirm(page, "Transfer");
      await named(shards, "link", follower).waitFor();
      await named(page, "link", "Topics").click();
      await sees(page, "No topics yet");

      await named(page, "link", "Cluster").click();
      await press(page, "Add shards");
      await confirm(page, "Add shards");
      await seesRows(shards, ["0", "1"]);
      await eventually(async () => (await nodes[follower].get("cluster")).settled, true);

      await nodes[other].stop();
      await sees(page, `Node ${other} is not in sync on shard 0`);
      const row = page.getByRole("row").filter({ has: named(page, "rowheader", other) });
      await press(row, "Drain");
      await confirm(page, "Drain");
      await sees(row, "Draining");
    },
    // Between the two leaders.
    { expectedErrors: /status of 503/ },
  );
});
