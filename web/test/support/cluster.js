import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Broker, freePorts } from "./broker.js";
import { eventually } from "./scenario.js";

const SHARD_STEP = 8;
const NODE_PORTS = 2 * SHARD_STEP;

/** Real etcd and the named nodes, with room for a second shard. All of it goes when the test ends. */
export async function startCluster(test, names) {
  const folder = mkdtempSync(join(tmpdir(), "escrow-dashboard-"));
  // Apart from the ports of the other scenarios, since those of the second shard stay free for a while.
  const port = await freePorts(2 + names.length * NODE_PORTS, 9_000, 9_700);
  const [url, peerUrl] = [port, port + 1].map((each) => `http://127.0.0.1:${each}`);
  const options = {
    "data-dir": folder,
    "listen-client-urls": url,
    "advertise-client-urls": url,
    "listen-peer-urls": peerUrl,
    "initial-advertise-peer-urls": peerUrl,
    "initial-cluster": `default=${peerUrl}`,
  };
  const words = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
  const etcd = spawn(process.env.ETCD, words, { stdio: "ignore" });
  const nodes = {};
  test.after(async () => {
    for (const node of Object.values(nodes)) await node.remove();
    if (etcd.kill("SIGKILL")) await once(etcd, "close");
    rmSync(folder, { recursive: true });
  });
  const answers = (response) => response.ok;
  await eventually(() => fetch(`${url}/health`).then(answers, () => false), true);

  // A busy machine stalls a process for longer than the default haTimeout.
  const shared = { etcdEndpoints: url, haTimeout: 8000, shardPortStep: SHARD_STEP };
  for (const [index, nodeName] of names.entries()) {
    const firstPort = port + 2 + index * NODE_PORTS;
    nodes[nodeName] = await Broker.create({ firstPort, settings: { ...shared, nodeName, haListenPort: firstPort + 5 } });
  }
  await eventually(async () => (await nodes[names[0]].get("cluster")).settled, true);
  return nodes;
}
