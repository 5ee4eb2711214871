"""What a trial may do with the broker under test."""

import os
import secrets
import shutil
import socket
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from enum import Flag, auto
from pathlib import Path

from .process import Server
from .settings import Settings, TrialError

# The admin account of a broker that demands signatures.
ACCESS_KEY = "comparison"
SECRET_KEY = secrets.token_hex(16)


class Protection(Flag):
    NONE = 0
    TLS = auto()
    SIGNED = auto()


def is_listening(port: int, host: str = "127.0.0.1") -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.05)
    return True


class Broker(ABC):
    """Owns a scratch folder and the processes in it. `close` removes them all."""

    def __init__(self, settings: Settings, label: str) -> None:
        # Whatever holds one of these ports would get the load.
        for port in (settings.port, settings.broker_port):
            if is_listening(port, settings.host):
                raise TrialError(f"port {port} is taken; choose other ports with --port")
        self.settings = settings
        self.label = label
        settings.work_folder.mkdir(parents=True, exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(dir=settings.work_folder)).resolve()
        self.data = self.folder / "data"
        self.further_settings: dict[str, object] = {}  # For the next launch.
        self.protection = Protection.NONE  # What loads use, and what Escrow demands from its next launch on.
        self._server: Server | None = None

    @property
    def server(self) -> Server:
        if self._server is None:
            raise TrialError("the broker has not been started")
        if not self._server.is_running():
            raise TrialError(f"the broker has exited: {self._server.last_words()}")
        return self._server

    def is_running(self) -> bool:
        return self._server is not None and self._server.is_running()

    def keys(self) -> dict[str, str]:
        """For the environment of a client."""
        signed = Protection.SIGNED in self.protection
        return {"ESCROW_ACCESS_KEY": ACCESS_KEY, "ESCROW_SECRET_KEY": SECRET_KEY} if signed else {}

    def launch(self) -> None:
        """Starts the broker on whatever data is there, and does not wait for it."""
        self._server = self._spawn()

    def kill(self) -> None:
        if self._server is not None:
            self._server.kill()

    def wipe(self) -> None:
        self.kill()
        shutil.rmtree(self.data, ignore_errors=True)
        # Otherwise the next broker's first sync would pay for the deletion.
        os.sync()

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self.folder)

    def evict(self) -> None:
        """Drops the clean pages of the broker's files from the page cache."""
        if self.is_running():
            self.server.release_mapped_pages(self.data)
        for path in filter(Path.is_file, self.data.rglob("*")):
            with suppress(FileNotFoundError), path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def prepare(self) -> None:  # noqa: B027 - most brokers need nothing.
        """Starts what must be up before `launch`, and does not count towards start-up time."""

    def audit(self) -> None:  # noqa: B027 - most brokers need nothing.
        """After its last trial: raises unless it has run as its rows claim."""

    @abstractmethod
    def make_room(self) -> None:
        """Frees the disk of what earlier trials wrote, keeping whatever warmth the broker needs."""

    @abstractmethod
    def log_bytes(self) -> int:
        """At least this much of the log is on disk."""

    @abstractmethod
    def _spawn(self) -> Server: ...
