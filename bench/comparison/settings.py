"""What one comparison was asked to do."""

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
JAVA_FOLDER = ROOT / "bench" / "java"

# The newest release of each line whose servers are published as Maven artifacts: 4.9.8 has only its client there.
ROCKETMQ_VERSIONS = ("4.9.7", "5.5.1")
CLIENT_VERSION = ROCKETMQ_VERSIONS[-1]

KIB = 1024
MIB = 1024 * KIB
MB = 10**6
GB = 10**9


class TrialError(Exception):
    """One measurement could not be made. The others go on."""


@dataclass(frozen=True)
class Effort:
    """How long and how often to measure."""

    jvm_warm_up: float = 60
    warm_up: float = 1  # Before each measured run.
    seconds: float = 3
    runs: int = 3  # Of headline trials. The others run once.
    scale: float = 1  # Of every count of messages or bytes.

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))


QUICK = Effort(jvm_warm_up=3, warm_up=0.3, seconds=1, runs=1, scale=0.02)


@dataclass(frozen=True)
class Settings:
    binary: Path
    load_binary: Path
    work_folder: Path
    port: int  # The name server's. A broker takes a few of the next ten.
    effort: Effort
    host: str = "127.0.0.1"

    @property
    def namesrv(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def http_port(self) -> int:
        return self.port + 1

    @property
    def grpc_port(self) -> int:
        return self.port + 2

    @property
    def broker_port(self) -> int:
        return self.port + 5
