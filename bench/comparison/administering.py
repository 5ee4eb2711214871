"""Measurements of HTTP and the command line: beside mqadmin where it has the command, and otherwise alone."""

import os
import re
import shutil
import statistics
from collections.abc import Callable
from contextlib import closing
from functools import partial

from .api import Api, milliseconds, run_program
from .measures import FILL, Measure, Samples
from .rocketmq import RocketMq
from .session import Session
from .settings import GB, KIB, MB, TrialError

_KEY = "order-1234"
_HTTP_SENDS = 2000
# For each figure: the command of escrow, that of mqadmin, and a pattern that both must print.
_COMMANDS = {
    "cli_send": (f"send orders paid --key {_KEY} --json", f"sendMessage -t orders -p paid -k {_KEY}", '"id"|SEND_OK'),
    "cli_find": (f"message list --key {_KEY} --json", f"queryMsgByKey -t orders -k {_KEY}", "[0-9A-F]{32}"),
    "cli_topics": ("topic list", "topicList", "orders"),
    "cli_groups": ("group show orders-consumers", "consumerProgress -g orders-consumers", "orders"),
}


def _tool(session: Session, ours: str, theirs: str) -> Callable[[], bytes]:
    broker = session.broker
    return partial(broker.mqadmin, theirs) if isinstance(broker, RocketMq) else partial(Api(broker).command, ours)


def _timed(tool: Callable[[], bytes], pattern: str, least: int = 1) -> float:
    """Milliseconds. mqadmin exits with 0 whatever happens, so the output must show that it did the work."""
    printed: list[bytes] = []
    spent = milliseconds(lambda: printed.append(tool()))
    if len(re.findall(pattern.encode(), printed[0])) < least:
        raise TrialError(f"a command printed too little: {printed[0][:200]!r}")
    return spent


def commands(session: Session) -> Samples:
    count = session.effort.scaled(100_000)
    session.run({"topic": "orders", "queues": 8, "plain": True, "count": count})
    for figure, (ours, theirs, pattern) in _COMMANDS.items():
        for _ in range(session.effort.runs):
            yield figure, _timed(_tool(session, ours, theirs), pattern)
    printing = _tool(session, f"tail orders --from-start -n {count} --json", "printMsg -t orders")
    yield "cli_print", count * 1000 / _timed(printing, "paid", count)


def http_sends(session: Session) -> Samples:
    api, message = Api(session.broker), {"topic": "posted", "body": "x" * KIB, "keys": [_KEY]}
    count = session.effort.scaled(_HTTP_SENDS)
    with closing(api.connect()) as connection:
        times = [milliseconds(partial(api.exchange, connection, "/api/v1/messages", message)) for _ in range(count)]
    if (stored := api.get("/topics/posted")["topic"]["messages"]) != count:
        raise TrialError(f"{stored} of {count} sends over HTTP were stored")
    yield "http_send", statistics.median(times)


def in_bulk(size: int) -> Measure:
    """Lists that many pending transactions with the command line, and then commits them."""

    def measure(session: Session) -> Samples:
        count, api = session.effort.scaled(size), Api(session.broker)
        session.run({"topic": "doubts", "pending": count, "count": 1, "body": 128})
        yield "bulk_list", count * 1000 / _timed(partial(api.command, "txn list --state open --json"), '"id"', count)
        yield "bulk_commit", count * 1000 / milliseconds(partial(api.command, "txn commit --all --yes"))
        if (left := api.get("/status")["pending"]) != 0:
            raise TrialError(f"{left} transactions were not committed")

    return measure


def data_folder(session: Session) -> Samples:
    """Verifies and backs up a log that is not in the page cache, beside plain tools that only read and copy it."""
    broker = session.broker
    session.run(FILL | {"topic": "stored", "count": session.effort.scaled(GB // KIB)})
    escrow, copy, data = str(broker.settings.binary), str(broker.folder / "copy"), str(broker.data)
    broker.kill()
    segments = [str(path) for path in sorted(broker.data.glob("log/*.log"))]
    size = sum(map(os.path.getsize, segments))
    programs = {
        "disk_read": ["cksum", *segments],
        "verify": [escrow, "store", "verify", data, "--json"],
        "disk_copy": ["sh", "-c", 'cp -r --reflink=never "$0/log" "$1" && sync -f "$1"', data, copy],
        "backup": [escrow, "store", "backup", data, copy, "--json"],
    }
    run_program(programs["disk_read"])  # A cache below this machine's own would otherwise favour all but the first.
    for figure, words in programs.items():
        os.sync()
        broker.evict()
        yield figure, size / MB * 1000 / milliseconds(partial(run_program, words))
        shutil.rmtree(copy, ignore_errors=True)


def bare_sync(session: Session) -> Samples:
    """The least that any durable request can take: one page written in place, and synced."""
    page = os.urandom(4 * KIB)
    with (session.broker.folder / "synced").open("wb", buffering=0) as file:

        def write_and_sync() -> None:
            os.pwrite(file.fileno(), page, 0)
            os.fdatasync(file.fileno())

        yield "sync", statistics.median(milliseconds(write_and_sync) for _ in range(_HTTP_SENDS))
