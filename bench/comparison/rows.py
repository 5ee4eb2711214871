"""The rows of the report, their targets, and how results measure up to them."""

import math
from dataclasses import dataclass

from .escrow import ESCROW
from .results import Results

ASYNC_FLUSH = "ASYNC_FLUSH"
SYNC_FLUSH = "SYNC_FLUSH"
PROXY = "proxy"  # In place of a flush mode: the default one, behind the gRPC proxy in local mode.
REPLICATED = "SYNC_MASTER"  # In place of a flush mode: SYNC_FLUSH, with two slaves.
PER_SECOND = "/s"


@dataclass(frozen=True)
class Row:
    title: str
    figure: str
    unit: str = PER_SECOND
    lead: float | None = None  # The target: this many times better than the other side.
    limit: float | None = None  # The target: no more than this.
    flush: str = ASYNC_FLUSH
    rival_figure: str | None = None  # RocketMQ's figure, where it is another.
    beside: str | None = None  # Compared with this other figure of Escrow's stage, and not with RocketMQ.

    @property
    def more_is_better(self) -> bool:
        return self.unit.endswith(PER_SECOND)


@dataclass(frozen=True)
class Section:
    title: str
    rows: tuple[Row, ...]
    columns: tuple[str, str, str] = ("Escrow", "RocketMQ", "Better by")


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
_GRPC = (
    Row("Delivered and acknowledged", "grpc_rate", lead=5, flush=PROXY),
    Row("Broker CPU per transaction", "grpc_cpu", " µs", lead=7, flush=PROXY),
    Row("Anonymous memory under load", "grpc_memory", " MiB", limit=128, flush=PROXY),
    Row("Half send to acknowledgement, one in flight, p50", "grpc_lone", " ms", lead=2, flush=PROXY),
    Row("100 B bodies", "grpc-body-100", lead=2, flush=PROXY),
    Row("50 kB bodies", "grpc-body-50k", lead=2, flush=PROXY),
)
_CLIENTS = (
    Row("Official Go client", "go", lead=2),
    Row("C++ SDK", "sdk", lead=2),
    Row("Broker's share of the cores over a whole Java run", "java_busy", "%"),
    Row("Broker's share of the cores over a whole Go run", "go_busy", "%"),
)
_PROTECTED = (
    Row("TLS", "tls-transactions", lead=2),
    Row("Signatures", "signed-transactions", lead=2),
    Row("Both", "secured-transactions", lead=2),
    Row("Both, 150 kB bodies", "secured-body-150k", lead=2),
    Row("Both, gRPC", "secured-grpc-transactions", lead=2, flush=PROXY),
    Row("Both, C++ SDK", "secured-sdk", lead=2),
    Row("Both, official Java client", "secured-java", lead=2),
    Row("Signatures, official Go client", "signed-go", lead=2),
)
_THREE = (
    Row("Delivered", "three-rate", lead=5, flush=REPLICATED),
    Row("Half send to delivery, one in flight, p50", "three-lone_p50", " ms", lead=2, flush=REPLICATED),
    Row("Plain sends", "three-plain", lead=2, flush=REPLICATED),
    Row("150 kB bodies", "three-body-150k", lead=2, flush=REPLICATED),
    Row("TLS and signatures", "three-secured-transactions", lead=2, flush=REPLICATED),
    Row("Official Java client", "three-java", lead=2, flush=REPLICATED),
    Row("Official Go client", "three-go", lead=2, flush=REPLICATED),
    Row("C++ SDK", "three-sdk", lead=2, flush=REPLICATED),
    Row("gRPC, against one node's proxy", "three-grpc-transactions", lead=2, flush=PROXY, rival_figure="grpc_rate"),
)
_SHAPES = (
    Row("128 B bodies", "body-128", lead=2),
    Row("3,333 B bodies", "body-3333", lead=2),
    Row("16 KiB bodies", "body-16k", lead=2),
    Row("150 kB bodies", "body-150k", lead=2),
    Row("1 MiB bodies", "body-1m", lead=2),
    Row("1 connection", "connections-1", lead=2),
    Row("64 connections", "connections-64", lead=2),
    Row("2,000 connections", "connections-2000", lead=2),
    Row("1,000 topics", "topics-1000", lead=2),
    Row("Plain sends", "plain", lead=2),
    Row("A tenth rolled back", "rollback", lead=2),
    Row("1,000,000 pending", "pending", lead=2),
    Row("1,000,000 pending: anonymous memory", "pending_memory", " MiB"),
    Row("Cold backlog read beside producers", "backlog", lead=2),
    Row("Cold backlog: read from disk per message", "backlog_disk", " B"),
    Row("Cold backlog: producers' p99 over their p99 alone", "backlog_slowdown", "x", limit=2),
)
_FEATURES = (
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
)
_COMMANDS = (
    Row("Send a message", "cli_send", " ms", lead=2),
    Row("Find one by its key", "cli_find", " ms", lead=2),
    Row("The same with TLS and an account", "secured-cli_find", " ms", lead=2, rival_figure="cli_find"),
    Row("List the topics", "cli_topics", " ms", lead=2),
    Row("Show a group's progress", "cli_groups", " ms", lead=2),
    Row("Print 100,000 messages", "cli_print", lead=2),
)
_UNRIVALLED = (
    Row("A send over HTTP, p50; a bare sync", "http_send", " ms", beside="sync"),
    Row("The same with TLS and an account", "secured-http_send", " ms", beside="sync"),
    Row("The same without, on three nodes", "three-http_send", " ms", beside="sync"),
    Row("`txn list` of 1,000,000; the transaction rate", "bulk_list", beside="rate"),
    Row("`txn commit` of 1,000,000; the transaction rate", "bulk_commit", beside="rate"),
    Row("`store verify`; `cksum` of the log", "verify", " MB/s", beside="disk_read"),
    Row("`store backup`; `cp` and `sync`", "backup", " MB/s", beside="disk_copy"),
)
_GROWTH = tuple(
    Row(title, figure, unit, beside=f"tenth-{figure}")
    for title, figure, unit in (
        ("Restart, 10 GB log", "restart", " ms"),
        ("Transactions beside 1,000,000 pending", "pending", PER_SECOND),
        ("Anonymous memory then", "pending_memory", " MiB"),
        ("Look-up among 20,000,000, p99", "lookup", " ms"),
        ("`txn list` of 1,000,000", "bulk_list", PER_SECOND),
        ("`txn commit` of 1,000,000", "bulk_commit", PER_SECOND),
    )
)
_SDK = (
    Row("Delivered through one process", "sdk", lead=3, beside="java"),
    Row("Its CPU per transaction", "sdk_cpu", " µs", flush=""),
    Row("Its peak resident memory", "sdk_memory", " MiB", limit=64, flush=""),
)
UNRIVALLED = Section("What RocketMQ lacks; its yardstick", _UNRIVALLED, ("Escrow", "Yardstick", "Share"))
SECTIONS = (
    Section("1 KiB transactions", HEADLINES),
    Section("Over gRPC", _GRPC),
    Section("Through other clients", _CLIENTS),
    Section("With TLS and signatures", _PROTECTED),
    Section("On three replicas", _THREE),
    Section("Other shapes", _SHAPES),
    Section("Features", _FEATURES),
    Section("Command line", _COMMANDS, ("`escrow`", "mqadmin", "Better by")),
    UNRIVALLED,
    Section("Ten times the data", _GROWTH, ("As named", "With a tenth", "Ratio")),
    Section("Clients of Escrow", _SDK, ("C++ SDK", "Official Java client", "Better by")),
)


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
        more, less = (self.ours, self.theirs) if self.row.more_is_better else (self.theirs, self.ours)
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
        return Standing(row, results.median(ESCROW, row.figure), results.median(ESCROW, row.beside), "")
    rivals = []
    for label in results.samples:
        version, _, flush = label.partition(" ")
        if (
            label != ESCROW
            and flush == row.flush
            and (median := results.median(label, row.rival_figure or row.figure)) is not None
        ):
            rivals.append((median, version))
    best = max if row.more_is_better else min
    theirs, version = best(rivals) if rivals else (None, "")
    return Standing(row, results.median(ESCROW, row.figure), theirs, version)
