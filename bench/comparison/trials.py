"""Which measurements there are, in the order they run, and on which RocketMQ each is made."""

from dataclasses import dataclass, replace
from enum import Flag, auto
from typing import Any

from . import administering, measures
from .broker import Protection
from .session import Options
from .settings import GB, KIB, MIB


class Rival(Flag):
    NONE = 0  # The target is absolute.
    ASYNC = auto()  # Every version, with its default ASYNC_FLUSH.
    SYNC = auto()  # Every version, with SYNC_FLUSH.
    TIMERS = auto()  # The versions that have timers.
    PROXY = auto()  # The versions that have a gRPC proxy.
    FASTEST = auto()  # Only the version with the best transaction rate.
    REPLICATED = auto()  # That version with a SYNC_MASTER and two slaves.


@dataclass(frozen=True)
class Trial:
    name: str
    measure: measures.Measure
    rivals: Rival
    long: bool = False
    keeps_log: bool = False  # It wants a large log, so earlier trials' data stays.
    needs_warmth: bool = True
    protection: Protection = Protection.NONE
    clustered: bool = False  # Escrow has three nodes.
    prefix: str = ""  # Of the names of its figures.

    def variant(self, word: str, **changes: Any) -> "Trial":
        return replace(self, name=f"{word}-{self.name}", prefix=f"{word}-{self.prefix}", **changes)


def _shape(name: str, options: Options) -> Trial:
    return Trial(name, measures.shape(name, options), Rival.FASTEST)


def _grpc_shape(name: str, options: Options) -> Trial:
    return Trial(name, measures.grpc_shape(name, options), Rival.PROXY, needs_warmth=False)


def _tls(trial: Trial) -> Trial:
    return trial.variant("tls", protection=Protection.TLS)


def _signed(trial: Trial) -> Trial:
    return trial.variant("signed", protection=Protection.SIGNED)


def _secured(trial: Trial) -> Trial:
    return trial.variant("secured", protection=Protection.TLS | Protection.SIGNED)


def _three(trial: Trial) -> Trial:
    return trial.variant(
        "three", clustered=True, rivals=Rival.REPLICATED if trial.rivals & ~Rival.PROXY else Rival.NONE
    )


def _tenth(name: str, measure: measures.Measure) -> Trial:
    return Trial(name, measure, Rival.NONE).variant("tenth")


_THROUGHPUT = Trial("throughput", measures.throughput, Rival.ASYNC | Rival.SYNC)
_LONE = Trial("lone", measures.lone_latency, Rival.ASYNC)
_JAVA = Trial("java", measures.java_client, Rival.ASYNC | Rival.SYNC)
_GO = Trial("go", measures.go_client, Rival.FASTEST)
_SDK = Trial("sdk", measures.sdk_client, Rival.FASTEST)
_TRANSACTIONS = _shape("transactions", {})
_PLAIN = _shape("plain", {"plain": True})
_LARGE = _shape("body-150k", {"body": 150_000, "in_flight": 32})
_GRPC = _grpc_shape("grpc-transactions", {})
_COMMANDS = Trial("commands", administering.commands, Rival.FASTEST)
_HTTP = Trial("http", administering.http_sends, Rival.NONE)

# A trial that restarts the broker comes after all those that need it warm. So does `pending`, whose checks go on.
TRIALS = (
    _THROUGHPUT,
    _LONE,
    Trial("paced", measures.paced_latency, Rival.ASYNC),
    _JAVA,
    Trial("timers", measures.delayed("timers", {"timer": 1}), Rival.TIMERS),
    Trial("grpc", measures.grpc, Rival.PROXY, needs_warmth=False),
    _grpc_shape("grpc-body-100", {"body": 100}),
    _grpc_shape("grpc-body-50k", {"body": 50_000, "in_flight": 64, "backlog": 256}),
    Trial("restart", measures.restart(10 * GB), Rival.ASYNC, keeps_log=True),
    Trial("start", measures.start, Rival.ASYNC, keeps_log=True, needs_warmth=False),
    _COMMANDS,
    _GO,
    _SDK,
    _shape("body-128", {"body": 128}),
    _shape("body-3333", {"body": 3333}),
    _shape("connections-1", {"connections": 1}),
    _shape("connections-64", {"connections": 64}),
    _shape("connections-2000", {"connections": 2000}),
    _shape("rollback", {"rollback": 0.1}),
    _PLAIN,
    _shape("orderly", {"plain": True, "orderly": True}),
    _shape("sql92", {"plain": True, "sql92": True}),
    _shape("batch", {"plain": True, "batch": 32, "in_flight": 64}),
    Trial("retries", measures.delayed("retries", {"retries": 1}), Rival.FASTEST),
    _shape("body-16k", {"body": 16 * KIB, "in_flight": 128}),
    _LARGE,
    _shape("body-1m", {"body": MIB, "in_flight": 8}),
    _signed(_TRANSACTIONS),
    _signed(_GO),
    _secured(replace(_JAVA, rivals=Rival.FASTEST)),
    _tls(_TRANSACTIONS),
    _secured(_TRANSACTIONS),
    _secured(_LARGE),
    _secured(_SDK),
    _secured(_GRPC),
    Trial("backlog", measures.backlog, Rival.FASTEST),
    _shape("topics-1000", {"topics": 1000, "queues": 1}),
    Trial("pending", measures.pending(1_000_000), Rival.FASTEST),
    Trial("lookup", measures.lookup(20_000_000), Rival.NONE),
    Trial("waiting-timers", measures.waiting_timers, Rival.NONE),
    Trial("timer-drill", measures.timer_drill, Rival.NONE, long=True),
    Trial("sync", administering.bare_sync, Rival.NONE),
    _HTTP,
    _secured(_HTTP),
    _secured(replace(_COMMANDS, rivals=Rival.NONE)),
    Trial("bulk", administering.in_bulk(1_000_000), Rival.NONE),
    Trial("data-folder", administering.data_folder, Rival.NONE),
    _tenth("restart", measures.restart(GB)),
    _tenth("pending", measures.pending(100_000)),
    _tenth("lookup", measures.lookup(2_000_000)),
    _tenth("bulk", administering.in_bulk(100_000)),
    *map(_three, (_THROUGHPUT, _LONE, _PLAIN, _LARGE, _JAVA, _GO, _SDK, _secured(_TRANSACTIONS), _GRPC, _HTTP)),
)
