from concurrent.futures import ThreadPoolExecutor
from threading import Event

from api import Api
from broker import eventually
from remoting import Producer
from traffic import Traffic


def test_transfers_keep_connections_open_and_answer_every_request(cluster):
    nodes, done = cluster.running(), Event()

    def flood(node):
        """With many requests under way at any time."""
        producer, ids = Producer(node, "flood"), []
        while not done.wait(0.03):
            producer.group = f"flood-{node.name}-{len(ids)}"  # Or else these would be repeats of the last.
            ids += producer.prepare_many(20, "flood")
        return ids

    with Traffic(cluster, nodes[0]) as traffic, ThreadPoolExecutor(len(nodes)) as pool:
        floods = [pool.submit(flood, node) for node in nodes]
        try:
            for node in nodes[::-1] * 2:
                cluster.settle()
                cluster.make_leader(node)
                traffic.advance()
        finally:
            done.set()
    traffic.check()
    stored = Api(cluster.leader()).ids("/transactions", state="open", limit=200)
    assert sorted(stored) == sorted(half for flood in floods for half in flood.result()) != []


def test_a_rolling_restart_refuses_and_loses_nothing(cluster):
    with Traffic(cluster, *cluster.running()) as traffic:
        for node in cluster.running():
            cluster.make_leader(node)
            other = cluster.followers()[0]
            staying = Producer(other, "staying")
            node.stop()
            staying.send("other")  # Its connection has moved to the new leader.
            traffic.advance()
            node.start()
            cluster.settle()
    assert traffic.reconnections > 0
    traffic.check()
    cluster.check_replicas()


def test_producers_may_leave_during_transfers_while_their_checks_are_due(start_cluster):
    cluster = start_cluster(transactionTimeOut=0, transactionCheckInterval=5, transactionCheckMax=60_000)
    nodes, done = cluster.running(), Event()

    def come_and_go(node):
        halves = []
        while not done.is_set():
            producer = Producer(node)
            if len(halves) < 5:
                halves.append(producer.prepare(checked=True).id)
            done.wait(0.01)  # Not for a check, since a new leader knows a producer only from its next request on.
            producer.close()
        return halves

    with ThreadPoolExecutor(len(nodes)) as pool:
        visits = [pool.submit(come_and_go, node) for node in nodes]
        try:
            for node in nodes[::-1] * 3:
                cluster.settle()
                cluster.make_leader(node)
        finally:
            done.set()
    halves = [half for visit in visits for half in visit.result()]
    assert cluster.running() == nodes
    pending = Api(cluster.leader()).items("/transactions", state="pending")
    assert sorted(item["id"] for item in pending) == sorted(halves)
    assert any(item["checks"] for item in pending)


def test_a_leader_that_cannot_hand_over_stops_cleanly_all_the_same(start_cluster):
    cluster = start_cluster(transactionCheckMax=10_000, haTimeout=2000)
    leader = cluster.leader()
    producer = Producer(leader)
    half = producer.prepare(checked=True)
    producer.await_check()
    cluster.etcd.kill()
    leader.stop()
    cluster.etcd.start()
    assert Api(cluster.leader()).state(half) == "pending"


def placed(cluster, nodes):
    return (cluster.agreed(in_sync=nodes) or {}).get("nodes") == sorted(node.name for node in nodes)


def test_a_leader_is_drained_and_replaced(cluster):
    old, others = cluster.leader(), cluster.followers()
    with Traffic(cluster, others[0]) as traffic:
        new = cluster.add("d")
        new.escrow("cluster", "drain", old.name)
        eventually(lambda: placed(cluster, [*others, new]))
        Producer(old).send("other")  # It keeps no replica, and still serves clients.
        old.stop()
        eventually(lambda: not any(node["alive"] for node in new.status()["nodes"] if node["name"] == old.name))
        new.escrow("cluster", "remove", old.name)
        assert old.name not in [node["name"] for node in new.status()["nodes"]]
        cluster.make_leader(new)
    traffic.check()


def test_a_dead_node_is_drained_and_replaced(cluster):
    dead = cluster.leader()
    with Traffic(cluster, *cluster.running()) as traffic:
        cluster.fail_over()
        new = cluster.add("d")
        new.escrow("cluster", "drain", dead.name)
        eventually(lambda: placed(cluster, cluster.running()))
        cluster.make_leader(new)
    traffic.check()
