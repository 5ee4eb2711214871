"""Just enough of HTTP/2 and protobuf to ask for a route or an assignment."""

import socket
import struct

from broker import PATIENCE

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, SETTINGS = 0, 1, 4
END_STREAM, END_HEADERS = 1, 4


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def fields(message):
    """The values of each number. Only varints and what has a length."""
    rest = iter(message)

    def read_varint(first):
        return first if first < 128 else first & 127 | read_varint(next(rest)) << 7

    found = {}
    for first in rest:
        key, value = read_varint(first), read_varint(next(rest))
        found.setdefault(key >> 3, []).append(bytes(next(rest) for _ in range(value)) if key & 2 else value)
    return found


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def call(port, method, request):
    headers = {":method": "POST", ":scheme": "http", ":path": f"/apache.rocketmq.v2.MessagingService/{method}"}
    headers |= {":authority": "test", "content-type": "application/grpc", "x-mq-client-id": "test"}
    block = b"".join(
        b"\0%c%b%c%b" % (len(name), name.encode(), len(text), text.encode()) for name, text in headers.items()
    )
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as link, link.makefile("rb") as stream:
        link.sendall(PREFACE + frame(SETTINGS, 0, 0) + frame(HEADERS, END_HEADERS, 1, block))
        link.sendall(frame(DATA, END_STREAM, 1, struct.pack(">BI", 0, len(request)) + request))
        while True:
            size, kind = struct.unpack(">3sB5x", stream.read(9))
            payload = stream.read(int.from_bytes(size, "big"))
            if kind == DATA:
                return fields(payload[5:])


def place_of(queue):
    """Its broker's name and port."""
    broker = fields(fields(queue)[4][0])
    return broker[1][0].decode(), fields(fields(broker[3][0])[2][0])[2][0]


def endpoints(port):
    return field(2, field(1, b"mq.example") + field(2, port))


def route(port, topic, named_port):
    """`named_port` is the one that the client was set up with."""
    request = field(1, field(2, topic.encode())) + field(2, endpoints(named_port))
    return [place_of(queue) for queue in call(port, "QueryRoute", request).get(2, [])]


def assignment(port, topic, named_port):
    request = field(1, field(2, topic.encode())) + field(2, field(2, b"billing")) + field(3, endpoints(named_port))
    return [place_of(fields(each)[1][0]) for each in call(port, "QueryAssignment", request).get(2, [])]
