"""Escrow on its default, durable settings."""

from .broker import Broker
from .process import Server
from .settings import Settings

ESCROW = "escrow"


class Escrow(Broker):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, ESCROW)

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
        options = [f"--set={key}={port}" for key, port in ports.items()]
        return Server([str(settings.binary), "serve", f"--data-dir={self.data}", *options], self.folder / "broker.out")
