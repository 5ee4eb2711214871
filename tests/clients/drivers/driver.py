"""Drives rocketmq-python-client. README.md has the protocol."""

import base64
import itertools
import sys
import threading
from concurrent.futures import Future
from urllib.parse import parse_qsl, urlencode

import rocketmq

PROPERTY = "property."
RESOLUTIONS = {
    "COMMIT": rocketmq.TransactionResolution.COMMIT,
    "ROLLBACK": rocketmq.TransactionResolution.ROLLBACK,
    "UNKNOWN": rocketmq.TransactionResolution.TRANSACTION_RESOLUTION_UNSPECIFIED,
}

clients, transactions, calls = {}, {}, {}
serial = itertools.count()
output = threading.Lock()


class Callbacks(rocketmq.TransactionChecker, rocketmq.MessageListener):
    def __init__(self, client):
        self.client = client

    def check(self, message):
        return RESOLUTIONS[ask(self.client, message)]

    def consume(self, message):
        return rocketmq.ConsumeResult.SUCCESS if ask(self.client, message) == "ACK" else rocketmq.ConsumeResult.FAILURE


def write(fields):
    with output:
        print(urlencode(fields), flush=True)


def serve(request):
    reply = {"id": request["id"]}
    try:
        perform(request, reply)
    except Exception as error:
        reply["error"] = f"{type(error).__name__}: {error}"
    write(reply)


def perform(request, reply):
    name = request["client"]
    match request["op"]:
        case "producer" | "simple" | "push":
            clients[name] = create(name, request)
            clients[name].startup()
        case "stop":
            clients.pop(name).shutdown()
        case "send":
            receipt = send(clients[name], request)
            reply.update(messageId=receipt.message_id, recallHandle=receipt.recall_handle or "")
        case "commit":
            transactions[request["transaction"]].commit()
        case "rollback":
            transactions[request["transaction"]].rollback()
        case "recall":
            clients[name].recall_message(request["topic"], request["recallHandle"])
        case "receive":
            receive(name, int(request["invisibleSeconds"]))
        case unknown:
            raise ValueError(unknown)


def create(name, request):
    keys = rocketmq.Credentials(request.get("accessKey"), request.get("secretKey"))
    configuration = rocketmq.ClientConfiguration(request["endpoint"], keys, request_timeout=30)
    if request["op"] == "producer":
        return rocketmq.Producer(configuration, [request["topic"]], Callbacks(name))
    subscription = {request["topic"]: rocketmq.FilterExpression(request["tags"])}
    if request["op"] == "simple":
        return rocketmq.SimpleConsumer(configuration, request["group"], subscription, await_duration=5)
    return rocketmq.PushConsumer(configuration, request["group"], Callbacks(name), subscription)


def send(producer, request):
    message = rocketmq.Message()
    message.topic, message.body = request["topic"], base64.b64decode(request["body"])
    for field, value in request.items():
        if field == "tag":
            message.tag = value
        elif field == "keys":
            for key in value.split():
                message.keys = key  # This setter adds.
        elif field == "messageGroup":
            message.message_group = value
        elif field == "due":
            message.delivery_timestamp = int(value) // 1000
        elif field.startswith(PROPERTY):
            message.add_property(field.removeprefix(PROPERTY), value)
    if "transaction" not in request:
        return producer.send(message)
    transaction = transactions[request["transaction"]] = producer.begin_transaction()
    return producer.send(message, transaction)


def receive(name, invisible_seconds):
    consumer = clients[name]
    for message in consumer.receive(16, invisible_seconds):
        answer = ask(name, message)
        if answer in ("RETURN", "RENEW"):
            consumer.change_invisible_duration(message, 1 if answer == "RETURN" else 3600)
        if answer in ("RENEW", "ACK"):
            consumer.ack(message)


def ask(client, message):
    call = str(next(serial))
    answer = calls[call] = Future()
    write(
        {
            "call": call,
            "client": client,
            "messageId": message.message_id,
            "attempt": message.delivery_attempt or 0,
            "topic": message.topic,
            "body": base64.b64encode(message.body),
            "tag": message.tag or "",
            "keys": " ".join(message.keys),
            "messageGroup": message.message_group or "",
            **{PROPERTY + key: value for key, value in message.properties.items()},
        }
    )
    return answer.result()


for line in sys.stdin:
    fields = dict(parse_qsl(line.rstrip("\n")))
    if "call" in fields:
        calls.pop(fields["call"]).set_result(fields["answer"])
    else:
        threading.Thread(target=serve, args=[fields]).start()
