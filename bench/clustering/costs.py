"""What a transaction costs each node."""

import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from comparison import measures
from comparison.cluster import Cluster, Node
from comparison.measures import Samples
from comparison.session import Session
from comparison.settings import KIB, MIB, Settings, TrialError

from .plan import Plan

# The roles whose costs are measured. In the last two, clients are connected to a follower that relays to the leader.
LEADER, FOLLOWER, RELAY, RELAYED = "leader", "follower", "relay", "relayed"


def _connections() -> dict[tuple[int, str], tuple[int, int]]:
    """By process and socket, the bytes that each open TCP connection has received and sent."""
    found = {}
    for line in subprocess.run(["ss", "-HOtinp"], capture_output=True, text=True, check=True).stdout.splitlines():
        if owner := re.search(r"pid=(\d+),", line):
            received, sent = (sum(map(int, re.findall(rf"bytes_{kind}:(\d+)", line))) for kind in ("received", "acked"))
            found[int(owner[1]), " ".join(line.split()[3:5])] = received, sent
    return found


def _costs_at_full_speed(session: Session, roles: dict[str, Node]) -> Samples:
    for _ in range(session.effort.runs):
        before = {role: (node.server.cpu_seconds(), node.server.disk_bytes_written()) for role, node in roles.items()}
        outcome = session.timed({})
        count = max(outcome["delivered"], 1)
        for role, node in roles.items():
            written = (node.server.disk_bytes_written() - before[role][1]) / count
            if written < KIB:
                raise TrialError(f"the {role} wrote only {written:.0f} bytes for each transaction of {KIB}")
            yield f"{role}_cpu", (node.server.cpu_seconds() - before[role][0]) * 1e6 / count
            yield f"{role}_disk", written


def _network_costs(session: Session, plan: Plan, roles: dict[str, Node]) -> Samples:
    """A connection's counters go with it, so they are read twice during a run whose pace tells the count between."""
    margin, span = 0.75, max(plan.effort.seconds * 0.6, 0.5)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(session.run, {"rate": plan.paced_rate, "warm_up": 0, "duration": span + 2 * margin})
        time.sleep(margin)
        began, first = time.monotonic(), _connections()
        time.sleep(max(began + span - time.monotonic(), 0))
        ended, last = time.monotonic(), _connections()
    count = run.result()["per_second"] * (ended - began)
    for role, node in roles.items():
        own = [key for key in first.keys() & last.keys() if key[0] == node.server.id]
        received, sent = (sum(last[key][way] - first[key][way] for key in own) / max(count, 1) for way in (0, 1))
        if received < KIB:
            raise TrialError(f"the {role} received only {received:.0f} bytes for each transaction of {KIB}")
        yield f"{role}_in", received
        yield f"{role}_out", sent


def peak_memory(cluster: Cluster) -> Samples:
    leader, followers = cluster.settle()
    yield "leader_memory", leader.server.peak_resident_bytes() / MIB
    for follower in followers:
        yield "follower_memory", follower.server.peak_resident_bytes() / MIB


def measure(settings: Settings, plan: Plan) -> Samples:
    with Cluster(settings) as cluster, cluster.steady() as session:
        concurrency = session.concurrency = measures.best_concurrency(session)
        leader, (follower, _) = cluster.settle()
        roles = {LEADER: leader, FOLLOWER: follower}
        yield from _costs_at_full_speed(session, roles)
        yield from _network_costs(session, plan, roles)
        yield from peak_memory(cluster)
    with Cluster(settings) as cluster, cluster.steady() as session:
        leader, (relay, _) = cluster.settle()
        session.broker, session.concurrency = relay, concurrency
        roles = {RELAYED: leader, RELAY: relay}
        yield from _costs_at_full_speed(session, roles)
        yield from _network_costs(session, plan, roles)
        yield from peak_memory(cluster)
