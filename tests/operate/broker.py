"""The real binary, on loopback ports that were free a moment ago."""

import os
import random
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("ESCROW_BIN", ROOT / "build/release/escrow")).resolve()
PATIENCE = 20

# A transaction is parked, and a retry is due, within a fraction of a second.
QUICK = {
    "transactionTimeOut": 50,
    "transactionCheckInterval": 100,
    "transactionCheckMax": 2,
    "parkedCheckInterval": 0,
    "messageDelayLevel": "50ms 1h",
    "mappedFileSizeCommitLog": "1MiB",
}


def eventually(probe, patience=PATIENCE):
    """The first true value of `probe()`."""
    deadline = time.monotonic() + patience
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {patience} s"
        time.sleep(0.02)
    return value


def free_ports(count):
    """The first of `count` free ports in a row, below those that the kernel hands to outgoing connections."""
    while True:
        with ExitStack() as held, suppress(OSError):
            first = random.randrange(12_000, 19_000)
            for port in range(first, first + count):
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            return first


class Broker:
    def __init__(self, folder, launcher=(), first_port=None, **settings):
        self._launcher = launcher
        first = first_port or free_ports(5)
        ports = ("namesrvPort", "listenPort", "httpPort", "grpcPort")
        self.settings = QUICK | dict(zip(ports, range(first + 1, first + 5), strict=True)) | settings
        self.name_server_port, self.port, self.http_port, self.grpc_port = (self.settings[key] for key in ports)
        self.url = f"http://127.0.0.1:{self.http_port}"
        self.data = folder / "data"
        self._output = folder / "stdout"
        self._log = folder / "stderr"
        self.start()

    def arguments(self, **changed):
        settings = [word for key, value in (self.settings | changed).items() for word in ("--set", f"{key}={value}")]
        return ["serve", "--data-dir", self.data, *settings]

    def start(self):
        with self._output.open("w") as output, self._log.open("a") as log:
            command = [*self._launcher, BINARY, *self.arguments()]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=log)
        try:
            eventually(lambda: self._output.read_text().endswith("Ready\n") or self.process.poll() is not None)
            assert self.process.poll() is None, self.log()
        except AssertionError:
            self.kill()
            raise

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return self._log.read_text(errors="replace")

    def memory(self, kind="RssAnon"):
        """Bytes, by a line of /proc/PID/status."""
        return int(Path(f"/proc/{self.process.pid}/status").read_text().partition(f"{kind}:")[2].split()[0]) * 1024

    def descriptors(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    @contextmanager
    def frozen(self):
        """What is sent meanwhile reaches the broker all at once."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)
