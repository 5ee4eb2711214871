"""The command line."""

import argparse
import re
import shlex
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from comparison.escrow import ESCROW
from comparison.measures import Samples
from comparison.results import Results
from comparison.rocketmq import label_of
from comparison.rows import SYNC_FLUSH
from comparison.settings import ROCKETMQ_VERSIONS, ROOT, Settings, TrialError

from . import failover, speed
from .plan import FULL, SMALL
from .report import Report

_ABOUT = """Measures Escrow with etcd and three synced replicas beside RocketMQ with a SYNC_MASTER and two slaves, then
kills and pauses Escrow's leader, and prints Markdown. All runs on loopback. It takes under five minutes, and needs
8 GiB of memory, 20 GB of disk and an otherwise idle machine. The status is 1 for a failed stage or a missed target."""
_STAGES = ("speed", "rocketmq", "failover", "balancer", "stock")
_DOCUMENT = ROOT / "docs/performance.md"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bench/cluster", description=_ABOUT)
    add = parser.add_argument
    add("--only", nargs="+", choices=_STAGES, default=_STAGES, metavar="STAGE", help=f"of: {', '.join(_STAGES)}")
    add("--small", action="store_true", help="a smoke test with tiny loads, whose figures mean nothing")
    add("--update", action="store_true", help="keep the saved figures that this run does not measure again")
    add("--write", action="store_true", help="put the tables into docs/performance.md, if every stage has figures")
    add("--rocketmq", choices=ROCKETMQ_VERSIONS, default=ROCKETMQ_VERSIONS[0], help="(default %(default)s)")
    add("--binary", type=Path, default=ROOT / "build/release/escrow", help="(default build/release/escrow)")
    add("--out", type=Path, default=ROOT / "build/cluster", help="for results and data (default build/cluster)")
    add("--port", type=int, default=23870, help="the first of fifteen free ports for RocketMQ (default %(default)s)")
    return parser


def _measure(arguments: argparse.Namespace, results: Results, results_file: Path) -> None:
    plan = SMALL if arguments.small else FULL
    binary = arguments.binary.resolve()
    settings = Settings(binary, binary, arguments.out.resolve() / "work", arguments.port, plan.effort)
    stages: dict[str, Callable[[], Samples]] = {
        "speed": lambda: speed.escrow(settings, plan),
        "rocketmq": lambda: speed.rocketmq(settings, plan, arguments.rocketmq),
        "failover": lambda: failover.direct(settings, plan),
        "balancer": lambda: failover.balanced(settings, plan),
        "stock": lambda: failover.stock(settings, plan),
    }
    began = time.monotonic()
    for name in arguments.only:
        samples: dict[str, list[float]] = {}
        results.problems.pop(name, None)
        try:
            for figure, value in stages[name]():
                samples.setdefault(figure, []).append(round(value, 3))
        except (TrialError, OSError) as error:
            results.problems[name] = str(error)
        else:
            label = label_of(arguments.rocketmq, SYNC_FLUSH) if name == "rocketmq" else ESCROW
            results.samples.setdefault(label, {}).update(samples)
        results.save(results_file)
        print(
            f"[{time.monotonic() - began:3.0f} s] {name}: {samples} {results.problems.get(name, '')}", file=sys.stderr
        )


def _write(report: Report) -> None:
    text = _DOCUMENT.read_text()
    for name, block in (("figures", report.figures), ("estimate", report.estimate)):
        marked = re.search(rf"<!-- bench/cluster: {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if marked is None:
            sys.exit(f"{_DOCUMENT} has no place marked for the {name}")
        text = f"{text[: marked.start(1)]}\n{block}\n{text[marked.end(1) :]}"
    _DOCUMENT.write_text(text)


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    if arguments.write and (arguments.small or not (arguments.update or set(arguments.only) == set(_STAGES))):
        parser.error("--write needs the figures of a whole run, and not a small one")
    if not arguments.binary.is_file():
        parser.error(f"{arguments.binary} does not exist; scripts/build makes it")
    results_file = arguments.out / ("small.json" if arguments.small else "results.json")
    try:
        results = Results.load(results_file) if arguments.update else Results()
    except (OSError, ValueError, TypeError) as error:
        parser.error(f"cannot read the saved figures in {results_file}: {error}")
    results.commands.append(shlex.join(["bench/cluster", *sys.argv[1:]]))
    # Either signal unwinds the stack, which stops the servers and deletes their data.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _measure(arguments, results, results_file)
    except KeyboardInterrupt:
        results.problems["run"] = "interrupted"

    report = Report(results)
    print(report.figures, report.estimate, sep="\n", end="")
    if arguments.write and not results.problems:
        _write(report)
    return int(report.missed or bool(results.problems))
