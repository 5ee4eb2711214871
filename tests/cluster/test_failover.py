import json
import shutil
import time
import uuid
from contextlib import suppress

import pytest

from api import Api
from broker import eventually
from grpc_client import OK, TOO_MANY_REQUESTS, GrpcClient
from remoting import COMMIT, ROLLBACK, SEND, UNKNOWN, Connection, Consumer, Producer, parse_records
from traffic import CUT_OFF, Traffic

UNAVAILABLE, POP, NOTHING_TO_POP = 14, 200050, 210


def test_a_half_of_the_old_leader_is_committed_on_the_new_one(cluster):
    producer = Producer(cluster.leader())
    paid, cancelled, settled, refused = (producer.prepare(body=body) for body in (b"paid", b"no", b"settled", b"no"))
    repeated = producer.prepare(UNIQ_KEY=uuid.uuid4().hex.upper())
    assert [producer.end(settled, COMMIT), producer.end(refused, ROLLBACK)] == [0, 0]

    successor = cluster.fail_over()
    api, producer = Api(successor), Producer(successor)
    assert [producer.end(paid, COMMIT), producer.end(cancelled, ROLLBACK)] == [0, 0]
    producer.end(settled, COMMIT)
    producer.end(refused, COMMIT)
    assert [api.state(half) for half in (paid, cancelled, settled, refused)] == ["committed", "rolledBack"] * 2
    assert [api.ids("/transactions", q=term) for term in (paid.message_id, paid.offset_id)] == [[paid.id]] * 2
    assert Consumer(successor).bodies() == [b"settled", b"paid"]
    # A client that missed its reply sends the half again.
    assert producer.prepare(UNIQ_KEY=repeated.message_id).id == repeated.id


def test_a_parked_transaction_stays_parked_with_its_history(cluster):
    leader = cluster.leader()
    producer = Producer(leader)
    half = Api(leader).park(producer)
    before = Api(leader).story(half)
    assert before["transaction"]["checks"] == 2
    producer.send()  # Once this is acknowledged, all before it is replicated.

    successor = cluster.fail_over()
    producer = Producer(successor)
    assert Api(successor).story(half) == before
    assert producer.end(half, COMMIT) == 0
    assert Api(successor).state(half) == "committed"


def test_checks_go_on_from_their_count(start_cluster):
    cluster = start_cluster(transactionCheckMax=10_000)
    producer = Producer(cluster.leader())
    half = producer.prepare(checked=True)
    for _ in range(3):
        producer.await_check()
        producer.end(half, UNKNOWN, from_check=True)

    successor = cluster.fail_over()
    api = Api(successor)
    count = api.story(half)["transaction"]["checks"]
    assert count >= 3
    producer = Producer(successor)
    asked = producer.await_check()["extFields"]
    assert [asked["tranStateTableOffset"], asked["msgId"]] == [half.row, half.message_id]
    assert producer.end(half, COMMIT, from_check=True) == 0
    transaction = api.story(half)["transaction"]
    assert (transaction["state"], transaction["decidedBy"]) == ("committed", "check")
    assert transaction["checks"] > count


def logged_offsets(node, folder):
    shutil.rmtree(folder, ignore_errors=True)
    node.escrow("store", "backup", node.data, folder)
    records = map(json.loads, node.escrow("store", "dump", folder, "--json").splitlines())
    return [offset for record in records if record["type"] == "offsetsSet" for offset in record["offsets"].values()]


def pop(node):
    fields = {"consumerGroup": "workers", "topic": "jobs", "queueId": -1, "maxMsgNums": 32, "initMode": 0}
    times = {"invisibleTime": 3_600_000, "pollTime": 0, "bornTime": 0}
    reply = Connection(node, "workers").call(POP, fields | times, accept=(0, NOTHING_TO_POP))
    return [message.body for message in parse_records(reply["body"])]


def test_topics_groups_offsets_leases_timers_and_dead_letters_fail_over(cluster, tmp_path):
    leader = cluster.leader()
    api, producer = Api(leader), Producer(leader)
    api.call("PUT", "/topics/orders", {"queues": 3})
    archive = api.call("PUT", "/topics/archive", {"queues": 5, "writable": False})
    audit = api.call("PUT", "/groups/audit", {"maxRetries": 7, "consumeEnabled": False})
    consumer = Consumer(leader)
    producer.send(body=b"dead")
    consumer.reject_all()
    dead_letters = api.ids("/dead-letters")
    producer.send(body=b"consumed")
    assert consumer.bodies() == [b"consumed"]
    eventually(lambda: 2 in logged_offsets(leader, tmp_path / "copy"))
    producer.send("jobs", b"leased")
    assert pop(leader) == [b"leased"]
    producer.send("jobs", b"free")
    producer.send(body=b"waiting")
    for body, delay in ((b"in an hour", 3_600_000), (b"in a second", 1000)):
        assert producer.end(producer.prepare(body=body, ESCROW_DELAY_MS=delay), COMMIT) == 0

    successor = cluster.fail_over()
    api, consumer, received = Api(successor), Consumer(successor), []
    assert [api.get("/topics/archive"), api.get("/groups/audit")] == [archive, audit]
    assert api.ids("/dead-letters") == dead_letters != []
    assert pop(successor) == [b"free"]
    eventually(lambda: received.extend(consumer.bodies()) or b"in a second" in received)
    assert received == [b"waiting", b"in a second"]


def test_each_node_in_turn_can_be_killed_under_traffic(cluster):
    with Traffic(cluster, *cluster.running()) as traffic:
        for node in cluster.running():
            cluster.make_leader(node)
            cluster.fail_over()
            traffic.advance()
            node.start()
            cluster.settle()
    traffic.check()
    cluster.check_replicas()


def test_all_nodes_can_be_killed_at_once(cluster):
    with Traffic(cluster, *cluster.running()) as traffic:
        for node in cluster.nodes.values():
            node.kill()
        for node in cluster.nodes.values():
            node.start()
        cluster.settle()
    traffic.check()


def answer_to_half(node):
    """None if the connection is cut."""
    with suppress(*CUT_OFF):
        connection = Connection(node, "checkout")
        properties = {"UNIQ_KEY": uuid.uuid4().hex.upper(), "TRAN_MSG": "true", "PGROUP": connection.group}
        fields = Producer.send_fields(connection, "orders", properties, flags=4)
        return connection.call(SEND, fields, b"paid", accept=None)
    return None


@pytest.mark.parametrize("survivor", ["leader", "follower"])
def test_too_few_replicas_is_an_error_that_clients_retry(start_cluster, survivor):
    cluster = start_cluster("ab", haTimeout=1000)
    node = cluster.leader() if survivor == "leader" else cluster.followers()[0]
    [other] = (candidate for candidate in cluster.running() if candidate is not node)
    other.kill()

    # Even a half that the leader took before it knew must be refused like this, or else cut off.
    for _ in range(3):
        reply = eventually(lambda: answer_to_half(node))
        assert reply["code"] == UNAVAILABLE
        assert "replica" in reply["remark"]
    assert GrpcClient(node).send("orders", b"paid") == TOO_MANY_REQUESTS

    other.start()
    eventually(lambda: (answer_to_half(node) or {}).get("code") == 0)
    eventually(lambda: GrpcClient(node).send("orders", b"paid") == OK)


def test_without_etcd_nothing_stops(cluster):
    leader, follower = cluster.leader(), cluster.followers()[0]
    epoch = cluster.settle()["epoch"]
    with Traffic(cluster, follower) as traffic:
        cluster.etcd.kill()
        eventually(lambda: not any(node.status()["etcd"]["reachable"] for node in cluster.running()))
        traffic.advance()
        for node in cluster.running():
            Api(leader).call("PUT", f"/topics/via-{node.name}", {})
            Producer(node).send(f"via-{node.name}")
        cluster.etcd.start()
        eventually(lambda: all(node.status()["etcd"]["reachable"] for node in cluster.running()))
    assert (cluster.leader(), cluster.settle()["epoch"]) == (leader, epoch)
    cluster.fail_over()
    traffic.check()


def test_without_etcd_a_node_that_stalls_stops_the_others_only_meanwhile(start_cluster):
    cluster = start_cluster(haTimeout=500)
    cluster.etcd.kill()
    for node in cluster.running():
        with node.frozen():
            time.sleep(1.5)  # The others give it up, and cannot say so in etcd.
        eventually(lambda node=node: (answer_to_half(node) or {}).get("code") == 0)
    cluster.etcd.start()
    cluster.settle()
