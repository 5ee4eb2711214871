"""The official gRPC clients and the Go Remoting one, behind the drivers that tests/drills/cluster-clients builds."""

import base64
import itertools
import os
import subprocess
from concurrent.futures import Future
from threading import Lock, Thread
from urllib.parse import parse_qsl, urlencode

from broker import ROOT
from load import CLIENT_PATIENCE

BUILT, SOURCES = ROOT / "tests/clients/target/grpc", ROOT / "tests/clients/drivers"
JAVA = ["java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Duser.home=."]
COMMANDS = {
    "java": [*JAVA, "-cp", f"{BUILT}/java:{BUILT}/client.jar", "Driver"],
    "go": [BUILT / "go-driver"],
    "python": [BUILT / "venv/bin/python", SOURCES / "driver.py"],
    "node": ["node", SOURCES / "driver.js"],
    "go-remoting": [BUILT / "go-remoting-driver"],
}


class ClientError(Exception):
    pass


class Driver:
    """`listeners` has a function for each client, from the body of a delivery or a check to the answer."""

    def __init__(self, folder, language):
        self.language, self.listeners = language, {}
        self._replies, self._ids, self._writing = {}, itertools.count(), Lock()
        self._errors = folder / f"{language}.stderr"
        # The clients put their logs in the home folder.
        environment = os.environ | {"HOME": str(folder), "NODE_PATH": str(ROOT / "examples/grpc/node/node_modules")}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with self._errors.open("w") as errors:
            self.process = subprocess.Popen(COMMANDS[language], cwd=folder, env=environment, stderr=errors, **pipes)
        Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        died = self.process.poll() is not None
        self.process.kill()
        self.process.wait()
        assert not died, self.errors()

    def errors(self):
        return self._errors.read_text()

    def call(self, op, **fields):
        number = str(next(self._ids))
        reply = self._replies[number] = Future()
        self._write(id=number, op=op, **fields)
        if error := reply.result(CLIENT_PATIENCE).get("error"):
            raise ClientError(f"{op}: {error}")

    def _write(self, **fields):
        with self._writing:
            self.process.stdin.write(urlencode(fields) + "\n")

    def _read(self):
        for line in self.process.stdout:
            fields = dict(parse_qsl(line.rstrip("\n")))
            if "call" in fields:
                body = base64.b64decode(fields["body"]).decode()
                self._write(call=fields["call"], answer=self.listeners[fields["client"]](body))
            elif "id" in fields:
                self._replies.pop(fields["id"]).set_result(fields)
