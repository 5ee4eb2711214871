"""Just enough of a gRPC client to send, and to ask for a route or an assignment. curl speaks HTTP/2 for it."""

import hmac
import struct
import subprocess
import uuid

from broker import PATIENCE

OK, UNAUTHORIZED, FORBIDDEN, TOO_MANY_REQUESTS = 20000, 40100, 40300, 42900
IPV4 = NORMAL = 1


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def take_varint(data):
    size = next(index for index, byte in enumerate(data, 1) if byte < 128)
    return sum((byte & 127) << 7 * index for index, byte in enumerate(data[:size])), data[size:]


def find_all(data, number):
    """The values of that field. Only varints and what has a length."""
    while data:
        tag, data = take_varint(data)
        value, data = take_varint(data)
        if tag & 7 == 2:
            value, data = data[:value], data[value:]
        if tag >> 3 == number:
            yield value


def find(data, *path):
    """The first field with these numbers, each within the last."""
    for number in path:
        data = next(find_all(data, number), None)
    return data


def resource(name):
    return field(2, name.encode())


def place_of(queue):
    """Its broker's name, and the address that it gives."""
    address = find(queue, 4, 3, 2)
    return find(queue, 4, 1).decode(), f"{find(address, 1).decode()}:{find(address, 2)}"


class GrpcClient:
    def __init__(self, node, account=None, source="127.0.0.1"):
        self._port, self._source = node.grpc_port, source
        date = "20250101T000000Z"
        self._headers = {"content-type": "application/grpc", "x-mq-client-id": source, "x-mq-date-time": date}
        if account:
            signature = hmac.digest(account[1].encode(), date.encode(), "sha1").hex()
            self._headers["authorization"] = (
                f"MQv2-HMAC-SHA1 Credential={account[0]}, SignedHeaders=x-mq-date-time, Signature={signature}"
            )

    def send(self, topic, body):
        """Returns the status code, or None if no answer came."""
        system = field(3, uuid.uuid4().hex.encode()) + field(6, NORMAL)
        message = field(1, resource(topic)) + field(3, system) + field(4, body)
        return find(self._call("SendMessage", field(1, message)), 1, 1)

    def route(self, topic, named_port=None):
        """The place of each queue. `named_port` is the one that the client was set up with, if that is another."""
        reply = self._call("QueryRoute", field(1, resource(topic)) + field(2, self._endpoints(named_port)))
        return [place_of(queue) for queue in find_all(reply, 2)]

    def assignment(self, topic, named_port=None):
        request = field(1, resource(topic)) + field(2, resource("billing")) + field(3, self._endpoints(named_port))
        return [place_of(find(each, 1)) for each in find_all(self._call("QueryAssignment", request), 2)]

    def _endpoints(self, port):
        return field(1, IPV4) + field(2, field(1, b"127.0.0.1") + field(2, port or self._port))

    def _call(self, method, request):
        command = ["curl", "--silent", "--noproxy", "*", "--http2-prior-knowledge", "--data-binary", "@-"]
        command += ["--interface", self._source, *(f"-H{name}: {value}" for name, value in self._headers.items())]
        command.append(f"http://127.0.0.1:{self._port}/apache.rocketmq.v2.MessagingService/{method}")
        framed = struct.pack(">BI", 0, len(request)) + request
        return subprocess.run(command, input=framed, stdout=subprocess.PIPE, timeout=PATIENCE, check=False).stdout[5:]
