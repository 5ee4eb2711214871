"""The measurements. Each takes a running broker and gives samples of one or more figures."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from . import clients
from .broker import Protection, is_listening, wait_until
from .escrow import ESCROW
from .session import Options, Outcome, Session
from .settings import GB, KIB, MIB, TrialError

Samples = Iterator[tuple[str, float]]
Measure = Callable[[Session], Samples]

# A consumer has one pull of 32 open on each queue, so more sends in flight want more queues.
_CONCURRENCIES: list[Options] = [
    {"connections": connections, "in_flight": in_flight, "queues": queues}
    for connections, in_flight, queues in (
        (4, 64, 8),
        (1, 256, 16),
        (4, 256, 16),
        (4, 1024, 16),
        (4, 1024, 64),
        (4, 4096, 64),
    )
]
# The consumer keeps as many receives open as there are queues, and each message is a call to acknowledge.
_GRPC_CONCURRENCIES: list[Options] = [
    {"connections": 4, "in_flight": in_flight, "backlog": 4 * in_flight, "queues": queues}
    for in_flight, queues in ((64, 8), (256, 8), (256, 16), (1024, 32))
]
# A backlog of one holds each send until the one before it has been delivered.
_LONE: Options = {"topic": "lone", "queues": 4, "connections": 1, "in_flight": 1, "backlog": 1}
_PACED: Options = {"topic": "paced", "queues": 4, "connections": 4, "in_flight": 1024, "rate": 10_000}
FILL: Options = {"plain": True, "produce_only": True, "batch": 32, "connections": 4, "in_flight": 64}
_SMALL_TIMERS: Options = {"topic": "waiting", "plain": True, "body": 128}
_WAITING_TIMERS = 10_000_000
_TIMER_SPAN = 600


def warm_up(session: Session) -> None:
    """Gives a JVM time to compile its busy and its idle paths. Small bodies do that without filling the disk."""
    for share, body, in_flight in ((0.5, 128, 256), (0.2, KIB, 4), (0.3, KIB, 256)):
        seconds = share * session.effort.jvm_warm_up
        session.run({"body": body, "in_flight": in_flight, "warm_up": 0, "duration": seconds})


def best_concurrency(session: Session) -> Options:
    return _best_of(session, {}, _CONCURRENCIES)


def _best_of(session: Session, load: Options, concurrencies: list[Options]) -> Options:
    trial = load | {"warm_up": session.effort.warm_up / 2, "duration": session.effort.seconds / 2}

    def rate(concurrency: Options) -> float:
        try:
            return session.run(concurrency | trial)["per_second"]
        except TrialError:
            return 0  # More than it can take. A broker that fails at every concurrency fails its trials too.

    return max(concurrencies, key=rate)


def throughput(session: Session) -> Samples:
    for _ in range(session.effort.runs):
        outcome = session.timed({})
        yield "rate", outcome["per_second"]
        yield "cpu", outcome.cpu_seconds * 1e6 / max(outcome["delivered"], 1)
        yield "log_bytes", outcome["log_bytes_per_message"]
        yield "memory", outcome.peak_anonymous_bytes / MIB


def lone_latency(session: Session) -> Samples:
    for _ in range(session.effort.runs):
        yield "lone_p50", session.timed(_LONE)["send_to_delivery_ms/p50"]


def paced_latency(session: Session) -> Samples:
    for _ in range(session.effort.runs):
        yield "paced_p99", session.timed(_PACED)["send_to_delivery_ms/p99"]


def _through_library(session: Session, name: str, command: list[str], warm_up: float) -> Outcome:
    effort = session.effort
    session.run({"topic": name, "queues": 8, "count": 1})
    return session.run_program([*command, session.broker.settings.namesrv, name, warm_up, effort.seconds, effort.runs])


def java_client(session: Session) -> Samples:
    outcome = _through_library(session, "java", clients.java(session.broker), session.effort.jvm_warm_up / 5)
    yield from (("java", rate) for rate in outcome.report["rates"])
    yield "java_busy", outcome.busy


def go_client(session: Session) -> Samples:
    outcome = _through_library(session, "go", clients.go(session.broker), 2 * session.effort.warm_up)
    yield from (("go", rate) for rate in outcome.report["rates"])
    yield "go_busy", outcome.busy


def sdk_client(session: Session) -> Samples:
    outcome = _through_library(session, "sdk", clients.sdk(session.broker), session.effort.warm_up)
    yield from (("sdk", rate) for rate in outcome.report["rates"])
    yield "sdk_cpu", outcome["cpu_micros"] / max(outcome["delivered"], 1)
    yield "sdk_memory", outcome["peak_resident_kib"] / KIB


def _ready_for_grpc(session: Session) -> Options:
    """Warms the broker's gRPC side once, and returns the load that suits it best."""
    broker, effort = session.broker, session.effort
    if not broker.is_running():
        session.start()
    wait_until(lambda: is_listening(broker.settings.grpc_port, broker.settings.host), 60)
    load: Options = {"topic": "grpc", "grpc": f"{broker.settings.host}:{broker.settings.grpc_port}", "patience": 70}
    if broker.label != ESCROW and (not session.grpc_concurrency or Protection.TLS in broker.protection):
        seconds = effort.jvm_warm_up / (4 if session.grpc_concurrency else 1)
        session.run(load | _GRPC_CONCURRENCIES[0] | {"warm_up": 0, "duration": seconds})
    if not session.grpc_concurrency:
        session.grpc_concurrency = _best_of(session, load, _GRPC_CONCURRENCIES)
    return load | session.grpc_concurrency


def grpc(session: Session) -> Samples:
    load = _ready_for_grpc(session)
    for _ in range(session.effort.runs):
        outcome = session.timed(load)
        yield "grpc_rate", outcome["per_second"]
        yield "grpc_cpu", outcome.cpu_seconds * 1e6 / max(outcome["delivered"], 1)
        yield "grpc_memory", outcome.peak_anonymous_bytes / MIB
    yield "grpc_lone", session.timed(load | _LONE | {"topic": "grpc-lone"})["send_to_delivery_ms/p50"]


def grpc_shape(name: str, options: Options) -> Measure:
    def measure(session: Session) -> Samples:
        yield name, session.timed(_ready_for_grpc(session) | options)["per_second"]

    return measure


def start(session: Session) -> Samples:
    for _ in range(session.effort.runs):
        session.broker.wipe()
        yield "start", session.start() * 1000


def restart(size: int) -> Measure:
    """The kill follows the last transaction at once, so no broker has time to tidy up."""

    def measure(session: Session) -> Samples:
        step: Options = {"warm_up": 0, "duration": session.effort.seconds * size / (10 * GB)}
        session.run(step)
        while session.broker.log_bytes() < session.effort.scaled(size):
            session.run(step)
        session.broker.kill()
        yield "restart", session.start() * 1000

    return measure


def shape(name: str, options: Options) -> Measure:
    def measure(session: Session) -> Samples:
        yield name, session.timed({"topic": name} | options)["per_second"]

    return measure


def delayed(name: str, options: Options) -> Measure:
    """The rate of messages that each wait for one second, which is not counted."""

    def measure(session: Session) -> Samples:
        load: Options = {"topic": name, "plain": True, **options}
        session.run(load | {"count": session.effort.scaled(50_000)})
        outcome = session.run(load | {"count": session.effort.scaled(300_000)})
        yield name, outcome["delivered"] / max(outcome["seconds"] - 1, 1e-3)

    return measure


def pending(count: int) -> Measure:
    def measure(session: Session) -> Samples:
        outcome = session.timed({"topic": "pending", "pending": session.effort.scaled(count)})
        yield "pending", outcome["per_second"]
        yield "pending_memory", outcome.peak_anonymous_bytes / MIB

    return measure


def backlog(session: Session) -> Samples:
    session.run(FILL | {"topic": "backlog", "count": session.effort.scaled(3_000_000)})
    os.sync()
    alone = session.timed(_PACED)["send_to_ack_ms/p99"]
    session.broker.evict()
    read_before = session.broker.server.disk_bytes_read()
    reader: Options = {
        "topic": "backlog",
        "consume_only": True,
        "duration": session.effort.seconds + session.effort.warm_up,
    }
    with ThreadPoolExecutor() as pool:
        producers = pool.submit(session.timed, _PACED)
        # The reader yields its processor: on a machine of its own, only the broker's work would slow the producers.
        passes = [session.run(reader, niceness=19)]
        while not producers.done():
            session.broker.evict()
            passes.append(session.run(reader, niceness=19))
    read = sum(outcome["delivered"] for outcome in passes)
    yield "backlog", read / max(sum(outcome["seconds"] for outcome in passes), 1e-3)
    yield "backlog_disk", (session.broker.server.disk_bytes_read() - read_before) / max(read, 1)
    yield "backlog_slowdown", producers.result()["send_to_ack_ms/p99"] / alone


def lookup(count: int) -> Measure:
    def measure(session: Session) -> Samples:
        keys: Options = {"topic": "keys", "body": 64, "count": session.effort.scaled(count), "lookups": 500}
        yield "lookup", session.run(FILL | keys | {"patience": 300})["lookup_ms/p99"]

    return measure


def waiting_timers(session: Session) -> Samples:
    """A sample of the timer drill: as many timers wait, and others fire as densely, but only for ten seconds."""
    count = session.effort.scaled(_WAITING_TIMERS)
    fill = session.run(
        _SMALL_TIMERS | {"produce_only": True, "count": count, "timer": 3600, "timer_spread": _TIMER_SPAN}
    )
    span = 10
    sample = session.run(_SMALL_TIMERS | {"count": count * span // _TIMER_SPAN, "timer": 2, "timer_spread": span})
    yield "timer_memory", max(fill.peak_anonymous_bytes, sample.peak_anonymous_bytes) / MIB
    yield "timer_lateness", sample["timer_lateness_ms/p99"]
    yield "timer_early", sample["early"]


def timer_drill(session: Session) -> Samples:
    effort = session.effort
    timers: Options = {"timer": effort.scaled(60), "timer_spread": effort.scaled(_TIMER_SPAN)}
    outcome = session.run(_SMALL_TIMERS | timers | {"count": effort.scaled(_WAITING_TIMERS)})
    yield "drill_memory", outcome.peak_anonymous_bytes / MIB
    yield "drill_lateness", outcome["timer_lateness_ms/p99"]
