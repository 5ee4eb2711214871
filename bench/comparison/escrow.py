"""Escrow on its default, durable settings."""

from collections.abc import Sequence

from .broker import ACCESS_KEY, SECRET_KEY, Broker, Protection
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

    def _demands(self) -> dict[str, object]:
        """With these, a load that left out its protection would fail."""
        demands: dict[str, object] = {"tlsMode": "enforcing"} if Protection.TLS in self.protection else {}
        if Protection.SIGNED in self.protection:
            accounts = self.folder / "plain_acl.yml"
            accounts.touch(mode=0o600)
            accounts.write_text(f"accounts: [{{accessKey: {ACCESS_KEY}, secretKey: '{SECRET_KEY}', admin: true}}]\n")
            demands |= {"aclEnable": "true", "aclFile": accounts}
        return demands

    def _spawn(self) -> Server:
        settings = self.settings
        ports = {
            "namesrvPort": settings.port,
            "listenPort": settings.broker_port,
            "httpPort": settings.http_port,
            "grpcPort": settings.grpc_port,
        }
        options = [f"--set={key}={value}" for key, value in (ports | self._demands() | self.further_settings).items()]
        command = [*self._launcher, str(settings.binary), "serve", f"--data-dir={self.data}", *options]
        return Server(command, self.folder / "broker.out")
