"""Runs load generators against one broker."""

import json
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from .broker import Broker, Protection
from .settings import TrialError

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
    seconds: float

    @property
    def busy(self) -> float:
        """The broker's share of the machine's processors, in percent."""
        return 100 * self.cpu_seconds / self.seconds / len(os.sched_getaffinity(0))

    def __getitem__(self, name: str) -> float:
        """A figure such as `per_second` or `send_to_ack_ms/p99`."""
        value: Any = self.report
        for part in name.split("/"):
            if part not in value:
                raise TrialError(f"the run gave no {name}")
            value = value[part]
        return float(value)


class Session:
    def __init__(self, broker: Broker) -> None:
        self.broker = broker
        self.effort = broker.settings.effort
        self.concurrency: Options = {}  # The broker's best, once it is known.
        self.grpc_concurrency: Options = {}
        self.is_warm_for_tls = False
        self.faults: list[str] = []  # Broken promises since the list was last cleared.

    def start(self) -> float:
        """Starts the broker, and returns the seconds until it accepted a send."""
        self.broker.prepare()
        with self._running(self._bench({"first_send": True, "topic": "first", "patience": 120})) as client:
            time.sleep(0.05)  # The client's own start-up is not the broker's.
            launched = time.time()
            self.broker.launch()
            return self._watch(client)["accepted_at_epoch_seconds"] - launched

    def run(self, options: Options, niceness: int = 0) -> Outcome:
        return self.run_program(["nice", f"-n{niceness}", *self._bench(self.concurrency | options)])

    def timed(self, options: Options) -> Outcome:
        return self.run({"warm_up": self.effort.warm_up, "duration": self.effort.seconds} | options)

    def run_program(self, command: Sequence[object]) -> Outcome:
        """For a load that prints its report as `escrow bench --json` does."""
        with self._running(command) as client:
            return self._watch(client)

    @contextmanager
    def _running(self, command: Sequence[object]) -> Iterator[subprocess.Popen[str]]:
        words, pipe, environment = list(map(str, command)), subprocess.PIPE, os.environ | self.broker.keys()
        with subprocess.Popen(words, stdout=pipe, stderr=pipe, text=True, env=environment) as process:
            try:
                yield process
            finally:
                process.kill()

    def _bench(self, options: Options) -> list[str]:
        settings = self.broker.settings
        command = [str(settings.load_binary), "bench", "--json", "--namesrv", settings.namesrv]
        if Protection.TLS in self.broker.protection:
            command.append("--tls")
        for name, value in options.items():
            command.append("--" + name.replace("_", "-") + ("" if value is True else f"={value}"))
        return command

    def _watch(self, client: subprocess.Popen[str]) -> Outcome:
        cpu_before = self.broker.server.cpu_seconds()
        peak = 0
        began = time.monotonic()
        while time.monotonic() < began + _LONGEST_RUN:
            peak = max(peak, self.broker.server.anonymous_bytes())
            with suppress(subprocess.TimeoutExpired):
                output, errors = client.communicate(timeout=0.25)
                cpu = self.broker.server.cpu_seconds() - cpu_before
                peak = max(peak, self.broker.server.anonymous_bytes())
                return Outcome(self._read_report(output, errors), cpu, peak, time.monotonic() - began)
        raise TrialError(f"the load did not end in {_LONGEST_RUN} s")

    def _read_report(self, output: str, errors: str) -> dict[str, Any]:
        try:
            report: dict[str, Any] = json.loads(output.strip().rpartition("\n")[2])
        except ValueError:
            raise TrialError(" / ".join(errors.splitlines()[:3]) or "the load printed nothing") from None
        self.faults += [f"{report[name]:,} {name.replace('_', ' ')}" for name in _FAULTS if report.get(name)]
        return report
