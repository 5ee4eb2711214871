"""The rows of the report, their targets, and how results measure up to them."""

import math
from dataclasses import dataclass

from .escrow import ESCROW
from .results import Results
from .settings import CLIENT_VERSION

ASYNC_FLUSH = "ASYNC_FLUSH"
SYNC_FLUSH = "SYNC_FLUSH"
PROXY = "proxy"  # In place of a flush mode: the default one, behind the gRPC proxy in local mode.
PER_SECOND = "/s"
CLIENTS = "Clients of Escrow"


@dataclass(frozen=True)
class Row:
    title: str
    figure: str
    unit: str = PER_SECOND  # More is better for rates, and less for everything else.
    lead: float | None = None  # The target: this many times better than RocketMQ.
    limit: float | None = None  # The target: no more than this.
    flush: str = ASYNC_FLUSH
    beside: str | None = None  # Compared with this other figure on Escrow, not with RocketMQ.


HEADLINES = (
    Row("Delivered, against ASYNC_FLUSH", "rate", lead=5),
    Row("Delivered, against SYNC_FLUSH", "rate", lead=15, flush=SYNC_FLUSH),
    Row("Broker CPU per transaction", "cpu", " µs", lead=7),
    Row("Half send to delivery, one in flight, p50", "lone_p50", " ms", lead=2.5),
    Row("Half send to delivery at 10,000/s, p99", "paced_p99", " ms", lead=4),
    Row("Official Java client, against SYNC_FLUSH", "java", lead=4, flush=SYNC_FLUSH),
    Row("Official Java client, against ASYNC_FLUSH", "java", lead=1),
    Row("Log bytes per transaction", "log_bytes", " B", lead=2),
    Row("Anonymous memory under load", "memory", " MiB", limit=128),
    Row("Start to first accepted send", "start", " ms", lead=20),
    Row("Restart after kill -9 with a 10 GB log", "restart", " ms", lead=10),
)
SECTIONS = {
    "1 KiB transactions": HEADLINES,
    "1 KiB transactions over gRPC": (
        Row("Delivered and acknowledged", "grpc_rate", lead=5, flush=PROXY),
        Row("Broker CPU per transaction", "grpc_cpu", " µs", lead=7, flush=PROXY),
        Row("Anonymous memory under load", "grpc_memory", " MiB", limit=128, flush=PROXY),
        Row("Half send to acknowledgement, one in flight, p50", "grpc_lone", " ms", lead=2, flush=PROXY),
    ),
    "Other shapes": (
        Row("128 B bodies", "body-128", lead=1),
        Row("16 KiB bodies", "body-16k", lead=1),
        Row("1 MiB bodies", "body-1m", lead=1),
        Row("1 connection", "connections-1", lead=1),
        Row("64 connections", "connections-64", lead=1),
        Row("2,000 connections", "connections-2000", lead=1),
        Row("1,000 topics", "topics-1000", lead=1),
        Row("Plain sends", "plain", lead=1),
        Row("A tenth rolled back", "rollback", lead=1),
        Row("1,000,000 pending", "pending", lead=1),
        Row("1,000,000 pending: anonymous memory", "pending_memory", " MiB"),
        Row("Cold backlog read beside producers", "backlog", lead=1),
        Row("Cold backlog: read from disk per message", "backlog_disk", " B"),
        Row("Cold backlog: producers' p99 over their p99 alone", "backlog_slowdown", "x", limit=2),
    ),
    "Features": (
        Row("Orderly consumption", "orderly", lead=2),
        Row("SQL92 filter that matches half", "sql92", lead=2),
        Row("Batches of 32", "batch", lead=2),
        Row("Timers", "timers", lead=2),
        Row("Retries", "retries", lead=2),
        Row("Look-up by key among 20,000,000, p99", "lookup", " ms", limit=10),
        Row("10,000,000 timers waiting: anonymous memory", "timer_memory", " MiB", limit=256),
        Row("10,000,000 timers waiting: lateness of others, p99", "timer_lateness", " ms", limit=50),
        Row("10,000,000 timers waiting: others fired early", "timer_early", "", limit=0),
        Row("10,000,000 timers over ten minutes: anonymous memory", "drill_memory", " MiB", limit=256),
        Row("10,000,000 timers over ten minutes: lateness, p99", "drill_lateness", " ms", limit=50),
    ),
    CLIENTS: (
        Row("Delivered through one process", "sdk", lead=3, beside="java"),
        Row("Its CPU per transaction", "sdk_cpu", " µs"),
        Row("Its peak resident memory", "sdk_memory", " MiB", limit=64),
    ),
}


@dataclass(frozen=True)
class Standing:
    """Escrow's median for a row, and the best median of any RocketMQ version."""

    row: Row
    ours: float | None
    theirs: float | None
    version: str

    @property
    def lead(self) -> float | None:
        if self.ours is None or self.theirs is None:
            return None
        more, less = (self.ours, self.theirs) if self.row.unit == PER_SECOND else (self.theirs, self.ours)
        return more / less if less > 0 else math.inf

    @property
    def met(self) -> bool | None:
        if self.row.limit is not None and self.ours is not None:
            return self.ours <= self.row.limit
        if self.row.lead is not None and self.lead is not None:
            return self.lead >= self.row.lead
        return None

    def show(self, value: float | None) -> str:
        return "" if value is None else rounded(value) + self.row.unit


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def standing(row: Row, results: Results) -> Standing:
    if row.beside is not None:
        return Standing(row, results.median(ESCROW, row.figure), results.median(ESCROW, row.beside), CLIENT_VERSION)
    rivals = []
    for label in results.samples:
        version, _, flush = label.partition(" ")
        if flush == row.flush and (median := results.median(label, row.figure)) is not None:
            rivals.append((median, version))
    best = max if row.unit == PER_SECOND else min
    theirs, version = best(rivals) if rivals else (None, "")
    return Standing(row, results.median(ESCROW, row.figure), theirs, version)
