"""Which measurements there are, in the order they run, and on which RocketMQ each is made."""

from dataclasses import dataclass
from enum import Flag, auto

from . import measures
from .session import Options
from .settings import KIB, MIB


class Rival(Flag):
    NONE = 0  # The target is absolute.
    ASYNC = auto()  # Every version, with its default ASYNC_FLUSH.
    SYNC = auto()  # Every version, with SYNC_FLUSH.
    TIMERS = auto()  # The versions that have timers.
    PROXY = auto()  # The versions that have a gRPC proxy.
    FASTEST = auto()  # Only the version with the best transaction rate.


@dataclass(frozen=True)
class Trial:
    name: str
    measure: measures.Measure
    rivals: Rival
    long: bool = False
    keeps_log: bool = False  # It wants a large log, so earlier trials' data stays.
    needs_warmth: bool = True


def _shape(name: str, options: Options) -> Trial:
    return Trial(name, measures.shape(name, options), Rival.FASTEST)


# A trial that restarts the broker comes after all those that need it warm. So does `pending`, whose checks go on.
TRIALS = (
    Trial("throughput", measures.throughput, Rival.ASYNC | Rival.SYNC),
    Trial("lone", measures.lone_latency, Rival.ASYNC),
    Trial("paced", measures.paced_latency, Rival.ASYNC),
    Trial("java", measures.java_client, Rival.ASYNC | Rival.SYNC),
    Trial("sdk", measures.sdk_client, Rival.NONE),
    Trial("timers", measures.delayed("timers", {"timer": 1}), Rival.TIMERS),
    Trial("grpc", measures.grpc, Rival.PROXY, needs_warmth=False),
    Trial("restart", measures.restart, Rival.ASYNC, keeps_log=True),
    Trial("start", measures.start, Rival.ASYNC, keeps_log=True, needs_warmth=False),
    _shape("body-128", {"body": 128}),
    _shape("connections-1", {"connections": 1}),
    _shape("connections-64", {"connections": 64}),
    _shape("connections-2000", {"connections": 2000}),
    _shape("rollback", {"rollback": 0.1}),
    _shape("plain", {"plain": True}),
    _shape("orderly", {"plain": True, "orderly": True}),
    _shape("sql92", {"plain": True, "sql92": True}),
    _shape("batch", {"plain": True, "batch": 32, "in_flight": 64}),
    Trial("retries", measures.delayed("retries", {"retries": 1}), Rival.FASTEST),
    _shape("body-16k", {"body": 16 * KIB, "in_flight": 128}),
    _shape("body-1m", {"body": MIB, "in_flight": 8}),
    Trial("backlog", measures.backlog, Rival.FASTEST),
    _shape("topics-1000", {"topics": 1000, "queues": 1}),
    Trial("pending", measures.pending, Rival.FASTEST),
    Trial("lookup", measures.lookup, Rival.NONE),
    Trial("waiting-timers", measures.waiting_timers, Rival.NONE),
    Trial("timer-drill", measures.timer_drill, Rival.NONE, long=True),
)
