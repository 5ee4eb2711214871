import shutil

import pytest

from api import Api
from broker import ROOT, Broker, eventually
from remoting import COMMIT, PULL, Connection, Consumer, Producer, parse_records
from traffic import CUT_OFF, Traffic

EXPIRING = {"fileReservedTime": "0.00003"}  # A tenth of a second.
LARGE = [bytes([letter]) * 300_000 for letter in b"ABCDEFGHIJKLMN"]  # They fill five segments.


def fill(node):
    producer = Producer(node)
    for body in LARGE:
        producer.send("large", body)


def start_of(segment):
    return int(segment.stem)


@pytest.mark.parametrize("retention", [{}, EXPIRING], ids=["whole log", "start deleted"])
def test_lagging_wiped_and_new_replicas_catch_up_under_traffic(start_cluster, retention):
    cluster = start_cluster(replicas=4, **retention)
    leader, (first, second) = cluster.leader(), cluster.followers()
    half = Producer(leader).prepare("refunds", b"older than all")
    with Traffic(cluster, leader) as traffic:
        first.kill()
        cluster.settle()
        end = start_of(first.segments()[-1]) + 2**20
        fill(leader)
        if retention:
            eventually(lambda: start_of(leader.segments()[0]) > end)
        first.start()
        cluster.settle()

        second.kill()
        second.wipe()
        second.start()
        cluster.settle()
        traffic.advance()

        new = cluster.add("d")
        cluster.settle()
    for node in (first, second, new):
        cluster.make_leader(node)
        assert Api(node).get("/topics/orders")["topic"]["messages"] == len(traffic.committed)
        assert Api(node).state(half) == "pending"
    traffic.check()
    assert Producer(new).end(half, COMMIT) == 0
    assert Consumer(new, "support", "refunds").bodies() == [b"older than all"]
    if not retention:
        cluster.check_replicas()


def damage(segment):
    with segment.open("r+b") as file:
        file.seek(400_000)
        file.write(b"damage")


def read_large(node):
    """All of that topic, or None if a pull fails."""
    connection, bodies = Connection(node, "reader"), []
    fields = {"consumerGroup": "reader", "topic": "large", "queueId": 0, "maxMsgNums": 1, "sysFlag": 4}
    try:
        for offset in range(len(LARGE)):
            reply = connection.call(PULL, fields | {"queueOffset": offset, "subscription": "*"}, accept=None)
            if reply["code"] != 0:
                return None
            bodies += [message.body for message in parse_records(reply["body"])]
    except CUT_OFF:
        return None
    return bodies


def test_a_damaged_or_deleted_segment_is_fetched_again_at_the_start(cluster):
    fill(cluster.leader())
    node = cluster.followers()[0]
    harms = {
        "damaged": lambda: (damage(node.segments()[1]), shutil.rmtree(node.data / "index")),
        "first deleted": lambda: node.segments()[0].unlink(),
        "middle deleted": lambda: node.segments()[2].unlink(),
        "end deleted": lambda: [segment.unlink() for segment in node.segments()[3:]],
    }
    for name, harm in harms.items():
        node.stop()
        harm()
        node.start()
        cluster.settle()
        cluster.make_leader(node)
        assert read_large(node) == LARGE, name
    cluster.check_replicas()


def test_a_leader_that_starts_with_damage_loses_nothing(cluster):
    leader = cluster.leader()
    fill(leader)
    for node in (*cluster.followers(), leader):
        node.kill()
    damage(leader.segments()[1])
    leader.segments()[2].unlink()
    for node in (leader, *(node for node in cluster.nodes.values() if node is not leader)):
        node.settings["haTimeout"] = 1000  # For so long the others wait for it.
        node.start()
    cluster.settle()
    assert eventually(lambda: read_large(leader)) == LARGE
    cluster.check_replicas()


def test_damage_that_a_consumer_meets_is_mended(cluster):
    node = cluster.leader()
    fill(node)
    # After a clean stop it replays nothing, and has none of these messages in memory.
    node.stop()
    sound = node.segments()[1].read_bytes()
    damage(node.segments()[1])
    node.start()
    cluster.settle()
    cluster.make_leader(node)
    assert node.segments()[1].read_bytes() != sound

    assert eventually(lambda: read_large(node)) == LARGE
    assert node.segments()[1].read_bytes() == sound
    assert node.segments()[1].name in node.log()
    cluster.check_replicas()


def contents(node):
    api = Api(node)
    transactions = [(item["id"], item["state"], item["content"]) for item in api.items("/transactions")]
    return transactions, api.items("/messages", topic="orders"), api.items("/dead-letters")


@pytest.mark.parametrize("origin", [None, "format-1"])
def test_a_single_nodes_folder_becomes_the_first_replica(start_cluster, origin):
    for_ever = {"fileReservedTime": 87_000}
    cluster = start_cluster("", **for_ever)
    folder = cluster.folder_of("a")
    folder.mkdir()
    if origin:
        shutil.copytree(ROOT / "tests/fixtures" / origin, folder / "data")
    single = Broker(folder, first_port=cluster.spare_ports(), **for_ever)
    try:
        producer = Producer(single)
        half = producer.prepare(body=b"from the single node")
        producer.end(producer.prepare(), COMMIT)
        before = contents(single)
        single.stop()
    finally:
        single.kill()
    assert len(before[1]) >= (3 if origin else 1)

    first = cluster.add("a")
    eventually(lambda: first.shard().get("leader") == "a")
    cluster.add("b")
    cluster.add("c")
    successor = cluster.fail_over()
    assert contents(successor) == before
    assert Producer(successor).end(half, COMMIT) == 0
    assert Api(successor).items("/messages", topic="orders")[0]["content"]["body"] == "from the single node"
