import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

/** A transaction that gets no verdict is parked within moments. */
const QUICK = { transactionTimeOut: 50, transactionCheckInterval: 50, transactionCheckMax: 2 };

function isFree(port) {
  return new Promise((resolve) => {
    const server = createServer().on("error", () => resolve(false));
    server.listen(port, "127.0.0.1", () => server.close(() => resolve(true)));
  });
}

/** The first of several free ports in a row, below the range that outgoing connections take theirs from. */
export async function freePorts(count, from = 12_000, to = 30_000) {
  for (;;) {
    const first = randomInt(from, to);
    const free = await Promise.all(Array.from({ length: count }, (_, index) => isFree(first + index)));
    if (free.every(Boolean)) return first;
  }
}

/** The real binary, with a data folder and loopback ports of its own. */
export class Broker {
  #folder = mkdtempSync(join(tmpdir(), "escrow-dashboard-"));
  #settings;
  #process;

  /** `accounts` is the text of a plain_acl.yml. */
  static async create({ settings, accounts, firstPort } = {}) {
    const first = firstPort ?? (await freePorts(5));
    const broker = new Broker();
    broker.port = first + 2;
    broker.url = `http://127.0.0.1:${first + 4}/`;
    const ports = { grpcPort: first + 1, listenPort: broker.port, namesrvPort: first + 3, httpPort: first + 4 };
    broker.#settings = { ...ports, ...QUICK, ...settings };
    if (accounts) {
      const aclFile = join(broker.#folder, "plain_acl.yml");
      writeFileSync(aclFile, accounts, { mode: 0o600 });
      Object.assign(broker.#settings, { aclEnable: true, aclFile });
    }
    await broker.start();
    return broker;
  }

  async start() {
    const settings = Object.entries(this.#settings).flatMap(([name, value]) => ["--set", `${name}=${value}`]);
    this.#process = spawn(process.env.ESCROW_BIN, ["serve", "--data-dir", join(this.#folder, "data"), ...settings]);
    let log = "";
    this.#process.stderr.on("data", (text) => (log += text));
    await new Promise((resolve, reject) => {
      createInterface(this.#process.stdout).on("line", (line) => line === "Ready" && resolve());
      this.#process.on("close", () => reject(new Error(`The broker did not start:\n${log}`)));
    });
  }

  async stop() {
    if (this.#process.kill("SIGKILL")) await once(this.#process, "close");
  }

  async remove() {
    await this.stop();
    rmSync(this.#folder, { recursive: true });
  }

  async get(path) {
    return (await fetch(`${this.url}api/v1/${path}`)).json();
  }
}
