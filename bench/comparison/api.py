"""Escrow's HTTP API and its command line, as an operator reaches them."""

import base64
import http.client
import json
import os
import ssl
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from .broker import ACCESS_KEY, SECRET_KEY, Broker, Protection
from .settings import TrialError


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def run_program(words: list[str], environment: dict[str, str] | None = None) -> bytes:
    """Returns what it printed."""
    done = subprocess.run(words, capture_output=True, env=os.environ | (environment or {}), check=False)
    if done.returncode != 0:
        raise TrialError(f"{words[0]} failed: {done.stderr.decode(errors='replace').strip()[:300]}")
    return done.stdout


class Api:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self.headers = {"Content-Type": "application/json"}
        if Protection.SIGNED in broker.protection:
            self.headers["Authorization"] = "Basic " + base64.b64encode(f"{ACCESS_KEY}:{SECRET_KEY}".encode()).decode()

    def connect(self, timeout: float = 60) -> http.client.HTTPConnection:
        host, port = self._broker.settings.host, self._broker.settings.http_port
        if Protection.TLS not in self._broker.protection:
            return http.client.HTTPConnection(host, port, timeout=timeout)
        trust = ssl.create_default_context(cafile=self._broker.data / "tls/certificate.pem")
        return http.client.HTTPSConnection(host, port, timeout=timeout, context=trust)

    def exchange(self, connection: http.client.HTTPConnection, path: str, body: object = None) -> bytes:
        """A POST if there is a body, and otherwise a GET."""
        payload = None if body is None else json.dumps(body).encode()
        connection.request("GET" if body is None else "POST", path, payload, self.headers)
        response = connection.getresponse()
        answer = response.read()
        if response.status != http.HTTPStatus.OK:
            raise TrialError(f"{path} answered {response.status}: {answer!r}")
        return answer

    def fetch(self, path: str, body: object = None, timeout: float = 60) -> bytes:
        with closing(self.connect(timeout)) as connection:
            return self.exchange(connection, path, body)

    def get(self, path: str) -> Any:
        return json.loads(self.fetch(f"/api/v1{path}"))

    def command(self, line: str) -> bytes:
        """Runs `escrow LINE` against the broker, and returns what it printed."""
        settings = self._broker.settings
        words = [str(settings.binary), *line.split()]
        address = f"{settings.host}:{settings.http_port}"
        if Protection.TLS in self._broker.protection:
            words += [f"--server=https://{address}", f"--ca-file={self._broker.data}/tls/certificate.pem"]
        else:
            words.append(f"--server=http://{address}")
        return run_program(words, self._broker.keys())
