// Sends a payment in a transaction, then receives it.
const { Producer, SimpleConsumer } = require("rocketmq-client-nodejs");
const { TransactionResolution } = require("rocketmq-client-nodejs/proto/apache/rocketmq/v2/definition_pb");

const topic = "payments";
const broker = { endpoints: process.env.GRPC_ENDPOINT ?? "127.0.0.1:8081", namespace: "" };

/** @returns {Promise<string>} The message's id. */
async function pay() {
  // The broker asks if it gets no verdict. A payment that is not there may still be on its way.
  const database = new Set();
  const { COMMIT, TRANSACTION_RESOLUTION_UNSPECIFIED: UNKNOWN } = TransactionResolution;
  const checker = { check: async (half) => (database.has(half.messageId) ? COMMIT : UNKNOWN) };

  const producer = new Producer({ ...broker, topic, checker });
  await producer.startup();
  const transaction = producer.beginTransaction();
  const payment = { topic, body: Buffer.from("paid from Node") };
  const { messageId } = await producer.send(payment, transaction); // Stored, and hidden from consumers.
  database.add(messageId);
  await transaction.commit();
  await producer.shutdown();
  return messageId;
}

/** @param {string} messageId */
async function receive(messageId) {
  const subscriptions = new Map([[topic, "*"]]);
  const consumer = new SimpleConsumer({ ...broker, consumerGroup: "ledger-node", subscriptions });
  await consumer.startup();
  for (let arrived = false; !arrived; ) {
    for (const message of await consumer.receive(16, 30_000)) {
      console.log("received:", message.body.toString());
      await consumer.ack(message); // Without this, it comes again after those 30 s.
      arrived ||= message.messageId === messageId;
    }
  }
  await consumer.shutdown();
}

pay().then(receive);
