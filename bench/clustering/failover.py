"""How long clients go without a leader after it is killed or paused."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

from comparison import maven
from comparison.cluster import Cluster, Node, install_tools
from comparison.measures import Samples
from comparison.session import Session
from comparison.settings import CLIENT_VERSION, ROCKETMQ_VERSIONS, Settings, TrialError

from . import probes
from .costs import peak_memory
from .plan import Plan

KILL, PAUSE = "kill", "pause"


def _faults(plan: Plan) -> list[str]:
    return [KILL] * plan.kills + [PAUSE] * plan.pauses


@contextmanager
def _used_cluster(settings: Settings, balanced: bool = False) -> Iterator[Cluster]:
    """One that has the probes' topic, and a log and indexes for a new leader to take over."""
    with Cluster(settings, balanced) as cluster:
        Session(cluster.settle()[0]).timed({"topic": probes.TOPIC, "queues": 4})
        yield cluster


@contextmanager
def _without_leader(cluster: Cluster, fault: str) -> Iterator[tuple[float, list[Node]]]:
    """Gives the time of the fault and the other nodes. Afterwards all three are in sync again."""
    leader, followers = cluster.settle()
    leader.server.pause()  # Also before a kill, which takes a while: from here on it answers nothing.
    since = time.time()
    if fault == KILL:
        leader.kill()
    yield since, followers
    if fault == KILL:
        leader.launch()
    else:
        leader.server.resume()
    cluster.settle()


def _first_send(node: Node, since: float, patience: float) -> float:
    try:
        outcome = Session(node).run({"first_send": True, "topic": probes.TOPIC, "patience": patience})
    except TrialError:
        return math.inf
    return outcome["accepted_at_epoch_seconds"] - since


def direct(settings: Settings, plan: Plan) -> Samples:
    program = probes.build_sdk_probe()
    with _used_cluster(settings) as cluster:
        for fault in _faults(plan):
            # New producers for each fault, so that one of them is connected to the leader.
            with closing(probes.sdk(cluster, program)) as producers:
                producers.await_all()
                with _without_leader(cluster, fault) as (since, others), ThreadPoolExecutor() as pool:
                    sends = [pool.submit(_first_send, node, since, plan.patience) for node in others]
                    yield f"sdk_{fault}", max(producers.delays(since, plan.patience))
                    yield f"successor_{fault}", min(send.result() for send in sends)
        yield from (("failover_memory", size) for _, size in peak_memory(cluster))


def balanced(settings: Settings, plan: Plan) -> Samples:
    with _used_cluster(settings, balanced=True) as cluster, ExitStack() as stack:
        clients = {it: stack.enter_context(closing(probes.java(cluster, it))) for it in ROCKETMQ_VERSIONS}
        for fault in _faults(plan):
            for producers in clients.values():
                producers.await_all()
            with _without_leader(cluster, fault) as (since, _):
                for version, producers in clients.items():
                    yield f"balanced_{version}_{fault}", max(producers.delays(since, plan.patience))


def stock(settings: Settings, plan: Plan) -> Samples:
    """Each fault has a cluster of its own, so that their long waits overlap."""

    def delays(fault: str) -> list[float]:
        with Cluster(settings) as cluster:
            Session(cluster.settle()[0]).run({"topic": probes.TOPIC, "queues": 4, "count": 1})
            with closing(probes.java(cluster, CLIENT_VERSION)) as producers:
                producers.await_all()
                with _without_leader(cluster, fault) as (since, _):
                    return producers.delays(since, plan.patience)

    install_tools()  # These two fetch files, which only one thread may do.
    maven.classpath(CLIENT_VERSION)
    with ThreadPoolExecutor() as pool:
        for fault, found in zip((KILL, PAUSE), pool.map(delays, (KILL, PAUSE)), strict=True):
            yield f"stock_quickest_{fault}", min(found)
            yield f"stock_slowest_{fault}", max(found)
