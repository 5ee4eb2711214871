"""Sends a payment in a transaction, then receives it."""

import os

from rocketmq import (
    ClientConfiguration,
    Credentials,
    FilterExpression,
    Message,
    Producer,
    SimpleConsumer,
    TransactionChecker,
    TransactionResolution,
)

TOPIC = "payments"
BROKER = ClientConfiguration(os.environ.get("GRPC_ENDPOINT", "127.0.0.1:8081"), Credentials())

database: set[str] = set()


class Checker(TransactionChecker):
    """The broker asks if it gets no verdict. A payment that is not there may still be on its way."""

    def check(self, half: Message) -> TransactionResolution:
        if half.message_id in database:
            return TransactionResolution.COMMIT
        return TransactionResolution.TRANSACTION_RESOLUTION_UNSPECIFIED


def pay() -> str:
    producer = Producer(BROKER, [TOPIC], Checker())
    producer.startup()
    transaction = producer.begin_transaction()
    payment = Message()
    payment.topic, payment.body = TOPIC, b"paid from Python"
    message_id: str = producer.send(payment, transaction).message_id  # Stored, and hidden from consumers.
    database.add(message_id)
    transaction.commit()
    producer.shutdown()
    return message_id


def receive(message_id: str) -> None:
    consumer = SimpleConsumer(BROKER, "ledger-python", {TOPIC: FilterExpression()})
    consumer.startup()
    arrived = False
    while not arrived:
        for message in consumer.receive(16, invisible_duration=30):
            print("received:", message.body.decode())
            consumer.ack(message)  # Without this, it comes again after those 30 s.
            arrived |= message.message_id == message_id
    consumer.shutdown()


if __name__ == "__main__":
    receive(pay())
