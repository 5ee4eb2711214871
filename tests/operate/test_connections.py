"""Clients that hold an HTTP connection without finishing a request."""

import socket
from contextlib import suppress

from broker import PATIENCE


def connect(broker):
    return socket.create_connection(("127.0.0.1", broker.http_port), timeout=PATIENCE)


def test_endless_header_is_cut_off(broker, api):
    sent = 0
    with connect(broker) as client, suppress(ConnectionError):
        client.sendall(b"GET /healthz HTTP/1.1\r\nX-Filler: ")
        while sent < 256 * 2**20:
            sent += client.send(b"x" * 2**16)
    assert sent < 64 * 2**20
    assert api.raw("GET", "/healthz")[0].status == 200


def test_trickling_client_is_cut_off(broker):
    with connect(broker) as client:
        client.settimeout(0.5)
        for byte in b"GET /healthz HTTP/1.1\r\nX-Filler: " + b"x" * 7:
            try:
                client.sendall(bytes([byte]))
                assert client.recv(1) == b""
                return
            except TimeoutError:
                continue
            except ConnectionError:
                return
    raise AssertionError("still connected after 20 s")


def test_unfinished_request_does_not_hold_up_a_stop(start_broker):
    broker = start_broker()
    with connect(broker) as client:
        client.sendall(b"POST /api/v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n")
        broker.process.terminate()
        assert broker.process.wait(4) == 0
