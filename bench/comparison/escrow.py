"""Escrow on its default, durable settings."""

from collections.abc import Sequence

from .broker import Broker
from .process import Server
from .settings import Settings

ESCROW = "escrow"


class Escrow(Broker):
    def __init__(self, settings: Settings, launcher: Sequence[str] = ()) -> None:
        super().__init__(settings, ESCROW)
        self._launcher = launcher

    def make_room(self) -> None:
        self.wipe()

    def log_bytes(self) -> int:
        # The last segment is preallocated, so its size says nothing.
        return sum(segment.stat().st_size for segment in sorted(self.data.glob("log/*.log"))[:-1])

    def _spawn(self) -> Server:
        settings = self.settings
        ports = {
            "namesrvPort": settings.port,
            "listenPort": settings.broker_port,
            "httpPort": settings.http_port,
            "grpcPort": settings.grpc_port,
        }
        options = [f"--set={key}={value}" for key, value in (ports | self.further_settings).items()]
        command = [*self._launcher, str(settings.binary), "serve", f"--data-dir={self.data}", *options]
        return Server(command, self.folder / "broker.out")
