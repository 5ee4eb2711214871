"""When an HTTP connection may carry another request."""

import http.client
import json
import os
import pty
import socket
import time
from contextlib import ExitStack, closing

import pytest

from broker import PATIENCE
from command_line import CommandLine
from remoting import Producer

JSON = {"Content-Type": "application/json"}
HIDDEN = b"PUT /api/v1/topics/hidden HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
HIDDEN += b"Content-Length: 2\r\n\r\n{}"


def connect(broker):
    return closing(http.client.HTTPConnection("127.0.0.1", broker.http_port, timeout=PATIENCE))


def ask(connection, method, path, body=None):
    connection.request(method, path, body and json.dumps(body), JSON)
    response = connection.getresponse()
    response.read()
    return response


def answers_to(broker, request):
    """How many the server gives before it closes the connection."""
    received = b""
    with socket.create_connection(("127.0.0.1", broker.http_port), PATIENCE) as connection:
        connection.sendall(request)
        while piece := connection.recv(65536):
            received += piece
    return received.count(b"HTTP/1.1 ")


def test_one_connection_carries_many_requests(broker):
    with connect(broker) as connection:
        assert ask(connection, "GET", "/healthz").status == 200
        first = connection.sock
        assert ask(connection, "POST", "/api/v1/messages", {"topic": "orders", "body": "x" * 100_000}).status == 200
        assert ask(connection, "GET", "/api/v1/topics/missing").status == 404
        assert ask(connection, "GET", "/api/v1/dead-letters/export").status == 200
        assert ask(connection, "GET", "/api/v1/topics/orders").status == 200
        assert first is not None and connection.sock is first


def test_the_client_decides_which_request_is_the_last(broker):
    request = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
    assert answers_to(broker, request + b"\r\n" + request + b"Connection: close\r\n\r\n") == 2
    old = b"GET /healthz HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n"
    assert answers_to(broker, old + old) == 1


@pytest.mark.parametrize(
    "head",
    [
        "POST /api/v1/messages HTTP/1.1|Origin: http://elsewhere.invalid|Content-Length: SIZE",
        "POST /healthz HTTP/1.1|Content-Length: SIZE",
        "GET /api/v1/status HTTP/1.1|Content-Length: SIZE",
        "POST /healthz HTTP/1.1|Transfer-Encoding: chunked",
        "POST /healthz HTTP/1.1|Content-Length: 0|Content-Length: SIZE",
        "POST /healthz HTTP/1.1|Content-Length: many",
        "NONSENSE",
    ],
)
def test_an_unread_body_is_never_taken_for_a_request(broker, api, head):
    lines = f"{head}|Host: localhost||".replace("SIZE", str(len(HIDDEN))).replace("|", "\r\n")
    assert answers_to(broker, lines.encode() + HIDDEN) == 1
    api.get("/topics/hidden", status=404)


def test_idle_connections_leave_room_for_new_ones(broker):
    with ExitStack() as stack:
        kept = [not ask(stack.enter_context(connect(broker)), "GET", "/healthz").will_close for _ in range(40)]
    assert 1 < sum(kept) <= 16


def test_an_operator_may_think_for_longer_than_a_connection_is_kept(broker):
    Producer(broker).prepare()
    broker.stop()
    broker.settings["tlsMode"] = "enforcing"
    broker.start()
    escrow = CommandLine(f"https://127.0.0.1:{broker.http_port}")
    ours, theirs = pty.openpty()
    words = ("txn", "commit", "--all", "--ca-file", broker.data / "tls/certificate.pem")
    with escrow.start(*words, stdin=theirs, stderr=theirs) as command:
        time.sleep(5.5)
        os.write(ours, b"y\n")
        assert command.communicate(timeout=PATIENCE)[0] == b"Committed 1 transaction.\n"
    os.close(ours)
    os.close(theirs)
