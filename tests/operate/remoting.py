"""Just enough of a Remoting client to produce and consume."""

import base64
import hmac
import json
import socket
import struct
import time
import uuid
from dataclasses import dataclass

from broker import PATIENCE, eventually

PULL, QUERY_OFFSET, UPDATE_OFFSET, HEARTBEAT, SEND_BACK, END, CHECK, ROUTE, SEND = 11, 14, 15, 34, 36, 37, 39, 105, 310
UNKNOWN, COMMIT, ROLLBACK = 0, 8, 12
NOTHING_NEW = 19
NEVER_CHECKED = {"CHECK_IMMUNITY_TIME_IN_SECONDS": "3600"}


@dataclass
class Sent:
    id: str | None  # Of the transaction.
    message_id: str
    offset_id: str
    row: str


@dataclass
class Received:
    position: int
    attempts: int
    body: bytes


def parse_records(data):
    """Messages between IPv4 hosts."""
    while data:
        size, position, attempts, body_size = struct.unpack_from(">I24xQ36xI8xI", data)
        yield Received(position, attempts, data[88 : 88 + body_size])
        data = data[size:]


def signed(fields, body, key, secret):
    fields = fields | {"AccessKey": key}
    text = "".join(value for _, value in sorted(fields.items())).encode() + body
    return fields | {"Signature": base64.b64encode(hmac.digest(secret.encode(), text, "sha1")).decode()}


class Connection:
    def __init__(self, broker, group, client_id=None, account=None, source="127.0.0.1"):
        self.group = group
        self._account = account
        self.client_id = client_id or f"{group}-client"
        self._socket = socket.create_connection(("127.0.0.1", broker.port), PATIENCE, (source, 0))
        self._stream = self._socket.makefile("rb")
        self._checks = []

    def close(self):
        self._stream.close()
        self._socket.close()

    def request(self, code, fields, body=b""):
        header = {"code": code, "language": "JAVA", "version": 400, "opaque": 1, "flag": 0}
        fields = {name: str(value) for name, value in fields.items()}
        header["extFields"] = signed(fields, body, *self._account) if self._account else fields
        text = json.dumps(header).encode()
        self._socket.sendall(struct.pack(">II", 4 + len(text) + len(body), len(text)) + text + body)

    def reply(self):
        while not (frame := self._read())["flag"] & 1:
            pass
        return frame

    def call(self, code, fields, body=b"", accept=(0,)):
        self.request(code, fields, body)
        reply = self.reply()
        assert accept is None or reply["code"] in accept, reply
        return reply

    def await_check(self):
        while not self._checks:
            self._read()
        return self._checks.pop(0)

    def _heartbeat(self, data):
        self.call(HEARTBEAT, {}, json.dumps({"clientID": self.client_id} | data).encode())

    def _read(self):
        size, header_size = struct.unpack(">II", self._stream.read(8))
        if header_size > size:
            raise ConnectionAbortedError("a node of a cluster ends a connection with a frame that no client can read")
        frame = json.loads(self._stream.read(header_size)) | {"body": self._stream.read(size - 4 - header_size)}
        if frame["code"] == CHECK and not frame["flag"] & 1:
            self._checks.append(frame)
        return frame


class Producer(Connection):
    def __init__(self, broker, group="checkout", client_id=None, **options):
        super().__init__(broker, group, client_id, **options)
        self._heartbeat({"producerDataSet": [{"groupName": group}]})

    def send_fields(self, topic, properties, flags=0):
        packed = "".join(f"{name}\x01{value}\x02" for name, value in properties.items())
        now = int(time.time() * 1000)
        return {"a": self.group, "b": topic, "c": "TBW102", "d": 2, "e": 0, "f": flags, "g": now, "h": 0, "i": packed}

    def send(self, topic="orders", body=b"paid", key="order-1", flags=0, **properties):
        message_id = properties.get("UNIQ_KEY") or uuid.uuid4().hex.upper()
        fields = self.send_fields(topic, {"UNIQ_KEY": message_id, "KEYS": key} | properties, flags)
        receipt = self.call(SEND, fields, body)["extFields"]
        return Sent(receipt.get("transactionId"), message_id, receipt["msgId"], receipt["queueOffset"])

    def prepare(self, topic="orders", body=b"paid", key="order-1", checked=False, **properties):
        properties |= {"TRAN_MSG": "true", "PGROUP": self.group} | ({} if checked else NEVER_CHECKED)
        return self.send(topic, body, key, flags=4, **properties)

    def prepare_many(self, count, topic="orders"):
        """Without waiting for each reply. Returns their ids."""
        for number in range(count):
            properties = {"UNIQ_KEY": f"{number:032X}", "TRAN_MSG": "true", "PGROUP": self.group} | NEVER_CHECKED
            self.request(SEND, self.send_fields(topic, properties, flags=4), b"%d" % number)
        return [self.reply()["extFields"]["transactionId"] for _ in range(count)]

    def end(self, half, verdict, from_check=False):
        """Returns the reply's code."""
        fields = {
            "producerGroup": self.group,
            "tranStateTableOffset": half.row,
            "commitLogOffset": int(half.offset_id[-16:], 16),
            "commitOrRollback": verdict,
            "fromTransactionCheck": str(from_check).lower(),
            "msgId": half.message_id,
        }
        return self.call(END, fields, accept=None)["code"]


class Consumer(Connection):
    def __init__(self, broker, group="billing", topic="orders", tags="*", client_id=None, **options):
        super().__init__(broker, group, client_id, **options)
        self._topics = {topic: tags, f"%RETRY%{group}": "*"}
        subscriptions = [
            {"topic": name, "subString": expression, "expressionType": "TAG", "subVersion": 1}
            for name, expression in self._topics.items()
        ]
        member = {
            "groupName": group,
            "consumeType": "CONSUME_PASSIVELY",
            "messageModel": "CLUSTERING",
            "consumeFromWhere": "CONSUME_FROM_FIRST_OFFSET",
            "subscriptionDataSet": subscriptions,
        }
        self._heartbeat({"consumerDataSet": [member]})

    def consume(self):
        """Takes all that is there, retries included, and commits its offsets."""
        messages = []
        for topic in self._topics:
            route = self.call(ROUTE, {"topic": topic}, accept=None)
            for queue in range(json.loads(route["body"])["queueDatas"][0]["readQueueNums"] if route["body"] else 0):
                messages += self._drain({"consumerGroup": self.group, "topic": topic, "queueId": queue})
        return messages

    def bodies(self):
        return [message.body for message in self.consume()]

    def fail(self, message, delay_level=1, max_retries=1):
        fields = {"offset": message.position, "delayLevel": delay_level, "maxReconsumeTimes": max_retries}
        self.call(SEND_BACK, fields | {"group": self.group})

    def reject_all(self):
        """Makes dead letters of what is there."""
        for message in eventually(self.consume):
            self.fail(message, delay_level=-1)

    def _drain(self, queue):
        offset = self.call(QUERY_OFFSET, queue)["extFields"]["offset"]
        while True:
            fields = queue | {"queueOffset": offset, "maxMsgNums": 32, "sysFlag": 0, "subVersion": 1}
            reply = self.call(PULL, fields, accept=(0, NOTHING_NEW, 20, 21))
            yield from parse_records(reply["body"])
            offset = reply["extFields"]["nextBeginOffset"]
            if reply["code"] == NOTHING_NEW:
                self.call(UPDATE_OFFSET, queue | {"commitOffset": offset})
                return
