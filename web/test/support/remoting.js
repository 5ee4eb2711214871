// Just enough of a Remoting client to play the applications around the broker.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { connect } from "node:net";

const CODE = {
  send: 310,
  pull: 11,
  queryOffset: 14,
  updateOffset: 15,
  heartbeat: 34,
  sendBack: 36,
  end: 37,
  check: 39,
};
const RESPONSE_FLAG = 1;
export const UNKNOWN = 0;
export const COMMIT = 8;
export const ROLLBACK = 12;

class Connection {
  #socket;
  #waiting = new Map();
  #requests = 0;

  constructor(port, onRequest = () => {}) {
    let buffer = Buffer.alloc(0);
    // Every test ends by killing the broker, which may reset the connection.
    this.#socket = connect({ port, host: "127.0.0.1", noDelay: true }).on("error", () => {});
    this.#socket.on("data", (data) => {
      buffer = Buffer.concat([buffer, data]);
      while (buffer.length >= 4 && buffer.length >= 4 + buffer.readUInt32BE(0)) {
        const [headerEnd, end] = [8 + buffer.readUIntBE(5, 3), 4 + buffer.readUInt32BE(0)];
        const frame = { ...JSON.parse(buffer.subarray(8, headerEnd)), body: buffer.subarray(headerEnd, end) };
        buffer = buffer.subarray(end);
        if (frame.flag & RESPONSE_FLAG) {
          this.#waiting.get(frame.opaque)(frame);
          this.#waiting.delete(frame.opaque);
        } else {
          onRequest(frame);
        }
      }
    });
  }

  call(code, fields, body = "") {
    const opaque = ++this.#requests;
    const extFields = Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, String(value)]));
    const header = Buffer.from(JSON.stringify({ code, language: "JAVA", version: 479, opaque, flag: 0, extFields }));
    const frame = Buffer.concat([Buffer.alloc(8), header, Buffer.from(body)]);
    frame.writeUInt32BE(frame.length - 4, 0);
    frame.writeUInt32BE(header.length, 4);
    // Requests made together leave in one write.
    this.#socket.cork();
    this.#socket.write(frame);
    process.nextTick(() => this.#socket.uncork());
    return new Promise((resolve) => this.#waiting.set(opaque, resolve));
  }

  async demand(code, fields, body) {
    const reply = await this.call(code, fields, body);
    assert.equal(reply.code, 0, reply.remark);
    return reply.extFields;
  }
}

export class Producer {
  /** What it answers to every check. */
  answer = UNKNOWN;

  constructor(broker, group) {
    this.group = group;
    this.connection = new Connection(broker.port, ({ code, extFields }) => {
      if (code !== CODE.check) return;
      const { tranStateTableOffset, commitLogOffset, msgId } = extFields;
      void this.end({ tranStateTableOffset, commitLogOffset, msgId }, this.answer, true);
    });
  }

  /** Returns what `end` needs to name a half message. */
  async send(topic, body, properties = {}) {
    const msgId = randomUUID().replaceAll("-", "").toUpperCase();
    const packed = Object.entries({ UNIQ_KEY: msgId, ...properties }).map(([name, value]) => `${name}\x01${value}\x02`);
    const fields = {
      a: this.group,
      b: topic,
      c: "TBW102",
      d: 4,
      e: 0,
      f: properties.TRAN_MSG ? 4 : 0,
      g: Date.now(),
      h: 0,
      i: packed.join(""),
    };
    const reply = await this.connection.demand(CODE.send, fields, body);
    return { tranStateTableOffset: reply.queueOffset, commitLogOffset: BigInt(`0x${reply.msgId.slice(-16)}`), msgId };
  }

  sendHalf(topic, body, properties) {
    return this.send(topic, body, { TRAN_MSG: true, PGROUP: this.group, ...properties });
  }

  end(half, commitOrRollback, fromTransactionCheck = false) {
    return this.connection.call(CODE.end, {
      producerGroup: this.group,
      ...half,
      commitOrRollback,
      fromTransactionCheck,
    });
  }
}

function* messagesIn(records) {
  for (let rest = records; rest.length > 0; rest = rest.subarray(rest.readUInt32BE(0))) {
    yield { id: rest.readBigUInt64BE(28), body: rest.toString("utf8", 88, 88 + rest.readUInt32BE(84)) };
  }
}

export class Consumer {
  static async subscribe(broker, group, topic) {
    const consumer = Object.assign(new Consumer(), { group, topic, connection: new Connection(broker.port) });
    const subscriptionDataSet = [topic, `%RETRY%${group}`].map((name) => ({
      topic: name,
      subString: "*",
      expressionType: "TAG",
      subVersion: 1,
    }));
    const consumerDataSet = [
      {
        groupName: group,
        consumeType: "CONSUME_PASSIVELY",
        messageModel: "CLUSTERING",
        consumeFromWhere: "CONSUME_FROM_FIRST_OFFSET",
        subscriptionDataSet,
      },
    ];
    await consumer.connection.demand(CODE.heartbeat, {}, JSON.stringify({ clientID: `${group}@1`, consumerDataSet }));
    return consumer;
  }

  /** The bodies of all that waits in the first queue and among its retries. Those that it `rejects` become dead letters. */
  async consume({ rejects = () => false } = {}) {
    return [...(await this.#drain(this.topic, rejects)), ...(await this.#drain(`%RETRY%${this.group}`, rejects))];
  }

  async #drain(topic, rejects) {
    const place = { consumerGroup: this.group, topic, queueId: 0 };
    const bodies = [];
    let queueOffset = (await this.connection.call(CODE.queryOffset, place)).extFields?.offset ?? "0";
    for (;;) {
      const reply = await this.connection.call(CODE.pull, {
        ...place,
        queueOffset,
        maxMsgNums: 32,
        sysFlag: 0,
        commitOffset: 0,
        suspendTimeoutMillis: 0,
        subVersion: 1,
      });
      const next = reply.extFields?.nextBeginOffset;
      assert.ok(next, reply.remark);
      if (next === queueOffset) return bodies;
      for (const { id, body } of messagesIn(reply.body)) {
        bodies.push(body);
        if (rejects(body))
          await this.connection.demand(CODE.sendBack, {
            group: this.group,
            offset: id,
            delayLevel: 0,
            maxReconsumeTimes: 0,
          });
      }
      queueOffset = next;
      await this.connection.demand(CODE.updateOffset, { ...place, commitOffset: queueOffset });
    }
  }
}
