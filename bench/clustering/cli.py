"""The command line."""

import argparse
import shlex
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from comparison.escrow import ESCROW
from comparison.measures import Samples
from comparison.results import Results
from comparison.settings import ROOT, Settings, TrialError
from comparison.table import write_into_docs

from . import costs, failover
from .plan import FULL, SMALL
from .report import Report

_ABOUT = """Starts etcd and three synced replicas, measures what a transaction costs each, then kills and pauses the
leader, and prints Markdown. All runs on loopback. It takes about three minutes, and needs
20 GB of disk and an otherwise idle machine. The status is 1 for a failed stage or a missed target."""
_STAGES = ("costs", "failover", "balancer", "stock")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bench/cluster", description=_ABOUT)
    add = parser.add_argument
    add("--only", nargs="+", choices=_STAGES, default=_STAGES, metavar="STAGE", help=f"of: {', '.join(_STAGES)}")
    add("--small", action="store_true", help="a smoke test with tiny loads, whose figures mean nothing")
    add("--update", action="store_true", help="keep the saved figures that this run does not measure again")
    add("--write", action="store_true", help="put the tables into docs/performance.md, if every stage has figures")
    add("--binary", type=Path, default=ROOT / "build/release/escrow", help="(default build/release/escrow)")
    add("--out", type=Path, default=ROOT / "build/cluster", help="for results and data (default build/cluster)")
    return parser


def _measure(arguments: argparse.Namespace, results: Results, results_file: Path) -> None:
    plan = SMALL if arguments.small else FULL
    binary = arguments.binary.resolve()
    settings = Settings(
        binary, binary, arguments.out.resolve() / "work", port=0, effort=plan.effort
    )  # Nodes use the default ports.
    stages: dict[str, Callable[[], Samples]] = {
        "costs": lambda: costs.measure(settings, plan),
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
            results.samples.setdefault(ESCROW, {}).update(samples)
        results.save(results_file)
        print(
            f"[{time.monotonic() - began:3.0f} s] {name}: {samples} {results.problems.get(name, '')}", file=sys.stderr
        )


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
        write_into_docs("bench/cluster: figures", report.figures)
        write_into_docs("bench/cluster: estimate", report.estimate)
    return int(report.missed or bool(results.problems))
