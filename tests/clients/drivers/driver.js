// Drives rocketmq-client-nodejs. README.md has the protocol.
const { createInterface } = require("node:readline");
const { inspect } = require("node:util");
const { ConsumeResult, Producer, PushConsumer, SimpleConsumer } = require("rocketmq-client-nodejs");
const { TransactionResolution } = require("rocketmq-client-nodejs/proto/apache/rocketmq/v2/definition_pb");

const PROPERTY = "property.";
const UNAVAILABLE = 14;
const resolutions = { ...TransactionResolution, UNKNOWN: TransactionResolution.TRANSACTION_RESOLUTION_UNSPECIFIED };

const clients = new Map();
const transactions = new Map();
const calls = new Map();
let serial = 0;

const write = (fields) => console.log(new URLSearchParams(fields).toString());

async function start(name, client) {
  clients.set(name, client);
  await client.startup();
}

const configuration = ({ endpoint, accessKey, secretKey }) => ({
  endpoints: endpoint,
  namespace: "",
  requestTimeout: 30_000,
  sessionCredentials: accessKey && { accessKey, accessSecret: secretKey },
});

const subscription = ({ group, topic, tags }) => ({ consumerGroup: group, subscriptions: new Map([[topic, tags]]) });

const ops = {
  producer(request) {
    const check = async (half) => resolutions[await ask(request.client, half)];
    return start(request.client, new Producer({ ...configuration(request), topic: request.topic, checker: { check } }));
  },

  simple(request) {
    const options = { ...configuration(request), ...subscription(request), awaitDuration: 5_000 };
    return start(request.client, new SimpleConsumer(options));
  },

  push(request) {
    const consume = async (message) =>
      (await ask(request.client, message)) === "ACK" ? ConsumeResult.SUCCESS : ConsumeResult.FAILURE;
    const options = { ...configuration(request), ...subscription(request), messageListener: { consume } };
    return start(request.client, new PushConsumer(options));
  },

  async send(request) {
    const producer = clients.get(request.client);
    const properties = Object.entries(request).filter(([field]) => field.startsWith(PROPERTY));
    const message = {
      topic: request.topic,
      body: Buffer.from(request.body, "base64"),
      tag: request.tag,
      keys: request.keys?.split(" "),
      messageGroup: request.messageGroup,
      deliveryTimestamp: request.due && new Date(Number(request.due)),
      properties: new Map(properties.map(([field, value]) => [field.slice(PROPERTY.length), value])),
    };
    if (request.transaction) transactions.set(request.transaction, producer.beginTransaction());
    const { messageId, recallHandle } = await producer.send(message, transactions.get(request.transaction));
    return { messageId, recallHandle };
  },

  async receive({ client, invisibleSeconds }) {
    const consumer = clients.get(client);
    for (const message of await consumer.receive(16, invisibleSeconds * 1_000)) {
      const answer = await ask(client, message);
      if (answer === "RETURN") await consumer.changeInvisibleDuration(message, 1_000);
      if (answer === "RENEW") await consumer.changeInvisibleDuration(message, 3_600_000);
      if (answer === "RENEW" || answer === "ACK") await consumer.ack(message);
    }
  },

  async recall({ client, topic, recallHandle }) {
    await clients.get(client).recallMessage(topic, recallHandle);
  },

  stop: ({ client }) => clients.get(client).shutdown(),
  commit: ({ transaction }) => transactions.get(transaction).commit(),
  rollback: ({ transaction }) => transactions.get(transaction).rollback(),
};

function ask(client, message) {
  const call = String(++serial);
  write({
    call,
    client,
    messageId: message.messageId,
    attempt: message.deliveryAttempt ?? 0,
    topic: message.topic,
    body: message.body.toString("base64"),
    tag: message.tag ?? "",
    keys: message.keys.join(" "),
    messageGroup: message.messageGroup ?? "",
    ...Object.fromEntries([...message.properties].map(([key, value]) => [PROPERTY + key, value])),
  });
  return new Promise((resolve) => calls.set(call, resolve));
}

// A stopped client no longer listens to its stream, which fails if a test kills the broker before it has ended.
process.on("uncaughtException", (error) => {
  if (error.code !== UNAVAILABLE) throw error;
});

// A push consumer opens a second logger and never closes it, so its timer would keep the process alive.
process.stdin.on("end", () => process.exit());

createInterface({ input: process.stdin }).on("line", async (line) => {
  const fields = Object.fromEntries(new URLSearchParams(line));
  if (fields.call) return calls.get(fields.call)(fields.answer);
  try {
    write({ id: fields.id, ...(await ops[fields.op](fields)) });
  } catch (error) {
    write({ id: fields.id, error: inspect(error) });
  }
});
