"""The command line."""

import argparse
import re
import shlex
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from . import chart, table
from .cluster import install_tools
from .escrow import ESCROW
from .results import Results
from .schedule import Schedule
from .settings import QUICK, ROCKETMQ_VERSIONS, ROOT, Effort, Settings
from .trials import TRIALS

_ABOUT = """Starts Escrow and Apache RocketMQ in turn on loopback, gives both the same load, and prints Markdown
tables and the rows in order, worst first. It needs 25 GB of disk and an otherwise idle machine. The status is 1
if a trial failed on Escrow or Escrow broke a promise."""


def _list_of(pattern: str) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        for name in names:
            if not re.fullmatch(pattern, name):
                raise argparse.ArgumentTypeError(f"'{name}' is not one of the choices that --help lists")
        return names

    return parse


def _parser() -> argparse.ArgumentParser:
    names = [trial.name for trial in TRIALS]
    brokers = ",".join([ESCROW, *ROCKETMQ_VERSIONS])
    parser = argparse.ArgumentParser(prog="bench/compare", description=_ABOUT)
    add = parser.add_argument
    add("--only", type=_list_of("|".join(names)), metavar="TRIAL,...", help=f"some of: {', '.join(names)}")
    add(
        "--brokers",
        type=_list_of(rf"{ESCROW}|\d+\.\d+\.\d+"),
        default=brokers,
        help=f"escrow and RocketMQ versions (default {brokers})",
    )
    add("--quick", action="store_true", help="a smoke test with tiny loads, whose figures mean nothing")
    add("--long", action="store_true", help="also run the ten-minute timer drill")
    add("--update", action="store_true", help="keep the saved figures that this run does not measure again")
    add("--write", action="store_true", help="put the tables and the chart into the docs")
    add("--report", action="store_true", help="measure nothing, and render the saved figures")
    add(
        "--binary",
        type=Path,
        default=ROOT / "build/release/escrow",
        help="the Escrow to measure (default build/release/escrow)",
    )
    add("--load-binary", type=Path, help="the Escrow whose `bench` makes the load (default the same)")
    add(
        "--out",
        type=Path,
        default=ROOT / "build/compare",
        help="for results.json, results.md and chart.svg (default build/compare)",
    )
    add("--work", type=Path, help="a folder on the disk to measure; the brokers' data is deleted (default under --out)")
    add("--port", type=int, default=23870, help="the first of fifteen free ports (default %(default)s)")
    return parser


def _measure(arguments: argparse.Namespace, results: Results, results_file: Path) -> None:
    settings = Settings(
        binary=arguments.binary.resolve(),
        load_binary=(arguments.load_binary or arguments.binary).resolve(),
        work_folder=arguments.work or arguments.out / "work",
        port=arguments.port,
        effort=QUICK if arguments.quick else Effort(),
    )
    names = arguments.only or [trial.name for trial in TRIALS if arguments.long or not trial.long]
    results.commands.append(shlex.join(["bench/compare", *sys.argv[1:]]))
    # Either signal unwinds the stack, which stops the brokers and deletes their data.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    trials = [trial for trial in TRIALS if trial.name in names]
    try:
        Schedule(settings, trials, results, results_file).run(arguments.brokers)
    except KeyboardInterrupt:
        print("Interrupted. These are the figures so far.", file=sys.stderr)


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    results_file = arguments.out / "results.json"
    results = Results()
    if arguments.update or arguments.report:
        try:
            results = Results.load(results_file)
        except (OSError, ValueError, TypeError) as error:
            parser.error(f"cannot read the saved figures in {results_file}: {error}")
    if arguments.write and (arguments.quick or any("--quick" in command for command in results.commands)):
        parser.error("the figures of a quick run mean nothing, so they do not belong in the docs")
    if not arguments.report:
        if not arguments.binary.is_file():
            parser.error(f"{arguments.binary} does not exist; scripts/build makes it")
        arguments.out.mkdir(parents=True, exist_ok=True)
        install_tools()
        _measure(arguments, results, results_file)

    report = table.markdown(results)
    print(report + table.ranking(results), end="")
    (arguments.out / "results.md").write_text(report)
    (arguments.out / "chart.svg").write_text(chart.svg(results))
    if arguments.write:
        table.write_into_docs("bench/compare", report)
        (ROOT / "docs/images/comparison.svg").write_text(chart.svg(results))
    return int(any(where.startswith(ESCROW) for where in results.problems))
