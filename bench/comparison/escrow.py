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
        ports = ["--set", f"namesrvPort={settings.port}", "--set", f"listenPort={settings.broker_port}"]
        return Server([str(settings.binary), "serve", "--data-dir", str(self.data), *ports], self.folder / "broker.out")
