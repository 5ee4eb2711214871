"""Runs load generators against one broker."""

import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from . import maven
from .broker import Broker
from .settings import CLIENT_VERSION, JAVA_FOLDER, ROOT, TrialError

# The options of `escrow bench`, with underscores for hyphens. True stands for a flag.
Options = dict[str, str | float]

_FAULTS = (
    "lost",
    "duplicated",
    "corrupt",
    "rolled_back_delivered",
    "filtered_delivered",
    "out_of_order",
    "unanswered",
    "lookups_missed",
)
_LONGEST_RUN = 1800


@dataclass(frozen=True)
class Outcome:
    """What a load generator printed, and what its run cost the broker."""

    report: dict[str, Any]
    cpu_seconds: float
    peak_anonymous_bytes: int

    def __getitem__(self, name: str) -> float:
        """A figure such as `per_second` or `send_to_ack_ms/p99`."""
        value: Any = self.report
        for part in name.split("/"):
            if part not in value:
                raise TrialError(f"the run gave no {name}")
            value = value[part]
        return float(value)


@contextmanager
def _running(command: Sequence[str]) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def sdk_program(name: str) -> str:
    """Builds one of bench/sdk, and returns its path."""
    for step in (["--preset", "sdk"], ["--build", "--preset", "sdk", "--target", name]):
        if subprocess.run(["cmake", *step], cwd=ROOT, capture_output=True).returncode != 0:
            raise TrialError(f"`cmake {' '.join(step)}` failed")
    return str(ROOT / "build/sdk" / name)


class Session:
    def __init__(self, broker: Broker) -> None:
        self.broker = broker
        self.effort = broker.settings.effort
        self.concurrency: Options = {}  # The broker's best, once it is known.
        self.faults: list[str] = []  # Broken promises since the list was last cleared.

    def start(self) -> float:
        """Starts the broker, and returns the seconds until it accepted a send."""
        self.broker.prepare()
        with _running(self._bench({"first_send": True, "topic": "first", "patience": 120})) as client:
            time.sleep(0.05)  # The client's own start-up is not the broker's.
            launched = time.time()
            self.broker.launch()
            return self._watch(client)["accepted_at_epoch_seconds"] - launched

    def run(self, options: Options, niceness: int = 0) -> Outcome:
        with _running(["nice", f"-n{niceness}", *self._bench(self.concurrency | options)]) as client:
            return self._watch(client)

    def timed(self, options: Options) -> Outcome:
        return self.run({"warm_up": self.effort.warm_up, "duration": self.effort.seconds} | options)

    def run_java(self, topic: str, arguments: Sequence[object]) -> Outcome:
        namesrv = self.broker.settings.namesrv
        jvm = ["-Xms1g", "-Xmx1g", "-XX:+UseParallelGC", f"-Duser.home={self.broker.folder}"]
        program = ["-cp", maven.classpath(CLIENT_VERSION), str(JAVA_FOLDER / "ClientLoad.java")]
        with _running(["java", *jvm, *program, namesrv, topic, *map(str, arguments)]) as client:
            return self._watch(client)

    def run_sdk(self, topic: str, arguments: Sequence[object]) -> Outcome:
        program = sdk_program("escrow_sdk_load")
        with _running([program, self.broker.settings.namesrv, topic, *map(str, arguments)]) as client:
            return self._watch(client)

    def _bench(self, options: Options) -> list[str]:
        settings = self.broker.settings
        command = [str(settings.load_binary), "bench", "--json", "--namesrv", settings.namesrv]
        for name, value in options.items():
            command.append("--" + name.replace("_", "-") + ("" if value is True else f"={value}"))
        return command

    def _watch(self, client: subprocess.Popen[str]) -> Outcome:
        cpu_before = self.broker.server.cpu_seconds()
        peak = 0
        deadline = time.monotonic() + _LONGEST_RUN
        while time.monotonic() < deadline:
            peak = max(peak, self.broker.server.anonymous_bytes())
            with suppress(subprocess.TimeoutExpired):
                output, errors = client.communicate(timeout=0.25)
                cpu = self.broker.server.cpu_seconds() - cpu_before
                return Outcome(self._read_report(output, errors), cpu, max(peak, self.broker.server.anonymous_bytes()))
        raise TrialError(f"the load did not end in {_LONGEST_RUN} s")

    def _read_report(self, output: str, errors: str) -> dict[str, Any]:
        try:
            report: dict[str, Any] = json.loads(output.strip().rpartition("\n")[2])
        except ValueError:
            raise TrialError(" / ".join(errors.splitlines()[:3]) or "the load printed nothing") from None
        self.faults += [f"{report[name]:,} {name.replace('_', ' ')}" for name in _FAULTS if report.get(name)]
        return report
