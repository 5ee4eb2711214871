"""The tests of tests/drills/cluster-faults."""

import os
import random
import time

import pytest

import faults
import network
from broker import eventually
from deployment import ETCD_MEMBERS, NODES, deploy

LONG = os.environ.get("ESCROW_LONG") == "1"
SEED = int(os.environ.get("ESCROW_SEED", "1"))


@pytest.fixture(scope="module")
def hosts():
    return network.build(NODES + ETCD_MEMBERS)


def judge(site):
    histories = site.histories()
    for version, history in histories.items():
        print(f"Java {version}:", ", ".join(f"{count} {event}" for event, count in sorted(history.counts.items())))
    for version, history in histories.items():
        assert history.violations()[:20] == [], version
        assert history.counts["rolledBack"] and history.counts["checked"]
    site.settle()
    site.check_replicas()
    return histories.values()


def test_no_send_fails_during_transfers_and_a_rolling_restart(tmp_path, hosts):
    # A send that is left without an answer fails however long the time-outs are. A busy machine must fail none.
    with deploy(tmp_path, hosts, SEED, send_timeout=20_000, haTimeout=8000) as site:
        for node in site.running() * (5 if LONG else 1):
            site.make_leader(node)
            site.await_progress()
        assert [load.history().errors for load in site.loads] == [{}, {}]

        for node in site.running() * (5 if LONG else 1):
            site.make_leader(node)
            node.stop()
            site.await_progress()
            node.start()
            site.settle()
            site.await_balancer()
        for history in judge(site):
            assert not history.errors["failed"]
            assert not history.counts["straggler"]


def schedule(chance):
    """Each fault, and for how many seconds it lasts. None is until the clients have got on in spite of it."""
    if not LONG:
        return [(fault, None) for fault in chance.sample(faults.SHORT_RUN, len(faults.SHORT_RUN))]
    # A fault that ends about when it is noticed meets an election half way.
    plan = [(fault, None if turn < 6 else chance.uniform(0.2, 2.2)) for fault in faults.ALL for turn in range(10)]
    return chance.sample(plan, len(plan))


def test_faults_break_no_promise(tmp_path, hosts):
    chance = random.Random(SEED)
    with deploy(tmp_path, hosts, SEED, send_timeout=3000) as site:
        first_epoch = site.settle()["epoch"]
        for number, (fault, seconds) in enumerate(schedule(chance), 1):
            state, began = site.settle(), time.monotonic()
            leader = site[state["leader"]]
            followers = chance.sample([node for node in site.running() if node is not leader], 2)
            print(f"{number}. {time.strftime('%X')} {fault.__name__}, {leader.name} leading: ", end="", flush=True)
            with fault(site, leader, followers):
                if seconds:
                    time.sleep(seconds)
                elif fault in faults.DEPOSING:
                    eventually(lambda old=state["epoch"], node=followers[0]: node.shard().get("epoch", 0) > old)
                    site.await_progress()
                else:
                    time.sleep(2)  # Twice haTimeout, so that the nodes have noticed.
                    site.await_progress()
                lasted = time.monotonic() - began
            site.settle()
            site.await_progress()
            print(f"lasted {lasted:.1f} s, whole again {time.monotonic() - began - lasted:.1f} s later")
        print(f"{number} faults with seed {SEED}, and {site.settle()['epoch'] - first_epoch} new epochs")
        judge(site)
