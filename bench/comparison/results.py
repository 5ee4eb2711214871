"""The samples of a comparison, as they are kept on disk."""

import json
import os
import platform
import re
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = model[1] if model else platform.machine()
    return f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory:.0f} GiB, Linux {platform.release()}"


@dataclass
class Results:
    machine: str = field(default_factory=describe_machine)
    commands: list[str] = field(default_factory=list)
    samples: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # By broker, then by figure.
    concurrency: dict[str, dict[str, str | float]] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # By "broker: trial".

    @staticmethod
    def load(path: Path) -> "Results":
        return Results(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    def median(self, broker: str, figure: str) -> float | None:
        samples = self.samples.get(broker, {}).get(figure)
        return statistics.median(samples) if samples else None
