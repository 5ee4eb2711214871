"""Routes, and where topics are, with several shards."""

import json
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest

from broker import BINARY, eventually
from cluster import SHARD_STEP, Cluster
from command_line import CommandLine
from grpc_client import GrpcClient
from remoting import ROUTE, SEND, Connection, Consumer, Producer

UPDATE_TOPIC, GET_KV, CLUSTER_INFO, TOPIC_LIST, QUERY_ASSIGNMENT = 17, 101, 106, 206, 400
NO_TOPIC = 17
NAMES = ["broker-a", "broker-a-1"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """It begins with one shard and the topic `early`. In the end a leads shard 0, and b shard 1."""
    with Cluster(tmp_path_factory.mktemp("shards"), "ab", replicas=2) as cluster:
        escrow = CommandLine(cluster["a"].url)
        escrow("topic", "create", "early")
        assert "now has 2 shards" in escrow("cluster", "grow", 2)
        for shard, name in enumerate("ab"):
            escrow("cluster", "status", "--wait")
            escrow("cluster", "transfer", "--shard", shard, "--to", name)
        escrow("cluster", "status", "--wait")
        yield cluster


@pytest.fixture
def escrow(cluster):
    return CommandLine(cluster["a"].url)


def at(node, shard):
    return SimpleNamespace(port=node.port + shard * SHARD_STEP, grpc_port=node.grpc_port + shard * SHARD_STEP)


def ask(port, code, body=b"", **fields):
    with closing(Connection(port, "tools")) as connection:
        return connection.call(code, fields, body, accept=None)


def route(port, topic):
    """The number of queues by broker name."""
    queues = json.loads(ask(port, ROUTE, topic=topic)["body"] or "{}").get("queueDatas", [])
    return {each["brokerName"]: each["writeQueueNums"] for each in queues}


def await_route(cluster, topic, expected):
    """From the leaders of both shards."""
    eventually(lambda: [route(at(cluster["a"], shard), topic) for shard in (0, 1)] == [expected] * 2)


def test_every_port_names_all_shards_at_the_node_that_was_asked(cluster):
    await_route(cluster, "early", {NAMES[0]: 4})
    await_route(cluster, "TBW102", {NAMES[0]: 8})
    await_route(cluster, NAMES[1], {NAMES[1]: 1})
    for topic in ("%RETRY%nobody-yet", "RMQ_SYS_TRACE_TOPIC", "DefaultCluster", "DefaultCluster_REPLY_TOPIC"):
        await_route(cluster, topic, dict.fromkeys(NAMES, 1))
    for node in cluster.running():
        addresses = {name: {"0": f"127.0.0.1:{at(node, shard).port}"} for shard, name in enumerate(NAMES)}
        for port in (at(node, 0), at(node, 1), SimpleNamespace(port=node.name_server_port)):
            info = json.loads(ask(port, CLUSTER_INFO)["body"])
            assert info["clusterAddrTable"] == {"DefaultCluster": NAMES}
            assert {name: each["brokerAddrs"] for name, each in info["brokerAddrTable"].items()} == addresses
            brokers = json.loads(ask(port, ROUTE, topic="DefaultCluster")["body"])["brokerDatas"]
            assert {each["brokerName"]: each["brokerAddrs"] for each in brokers} == addresses
            topics = json.loads(ask(port, TOPIC_LIST)["body"])["topicList"]
            assert [topics.count(name) for name in ("early", "DefaultCluster", *NAMES)] == [1] * 4


def test_a_topic_stays_on_one_shard_unless_it_is_spread(cluster, escrow):
    first, second = (Producer(at(cluster["a"], shard)) for shard in (0, 1))

    def refusal(producer, topic):
        return producer.call(SEND, producer.send_fields(topic, {}), b"x", accept=(NO_TOPIC,))["remark"]

    assert "only shard 0" in refusal(second, "unplanned")
    first.send("unplanned")
    await_route(cluster, "unplanned", {NAMES[0]: 2})

    escrow("topic", "create", "payments", "--shard", 1, "--queues", 3)
    await_route(cluster, "payments", {NAMES[1]: 3})
    second.send("payments")
    assert "is on shard 1" in refusal(first, "payments")
    assert "is on shard 1" in escrow.error("topic", "show", "payments", code=3)
    assert "is on shard 1" in escrow.error("topic", "delete", "payments", "--yes", code=3)
    assert "spread" in escrow.error("topic", "create", "payments", code=1)
    assert "shard 0 of 2" in escrow.run("topic", "list")[1]
    assert [topic["name"] for topic in escrow.json("topic", "list", "--shard", 1, "--match", "pay")] == ["payments"]
    escrow("topic", "update", "payments", "--spread", "--queues", 5)
    await_route(cluster, "payments", {NAMES[1]: 5})

    escrow("topic", "create", "payments", "--spread", "--queues", 2)
    await_route(cluster, "payments", dict.fromkeys(NAMES, 2))
    escrow("topic", "delete", "payments", "--spread", "--yes")
    await_route(cluster, "payments", {})
    escrow("topic", "show", "payments", "--spread", code=3)


def test_dead_letters_are_routed_to_the_shards_that_have_them(cluster, escrow):
    escrow("topic", "create", "refunds", "--shard", 1)
    second = at(cluster["a"], 1)
    Producer(second).send("refunds")
    Consumer(second, "accounting", "refunds").reject_all()
    await_route(cluster, "%DLQ%accounting", {NAMES[1]: 1})
    assert "Shard 1: " in escrow("doctor", code=1)


def test_one_shard_assigns_and_lists_the_queues_of_all(cluster):
    ports = [at(cluster["b"], shard) for shard in (0, 1)]
    for queues, port in enumerate(ports, 1):
        fields = {"readQueueNums": queues, "writeQueueNums": queues, "perm": 6, "order": "true"}
        assert ask(port, UPDATE_TOPIC, topic="ledger", **fields)["code"] == 0
    await_route(cluster, "ledger", {NAMES[0]: 1, NAMES[1]: 2})
    query = {"topic": "ledger", "consumerGroup": "audit", "clientId": "audit-client", "strategyName": "AVG"}
    for port in ports:
        listed = ask(port, GET_KV, namespace="ORDER_TOPIC_CONFIG", key="ledger")
        assert listed["extFields"]["value"] == "broker-a:1;broker-a-1:2"
        answer = Consumer(port, "audit", "ledger").call(QUERY_ASSIGNMENT, {}, json.dumps(query).encode())
        queues = [each["messageQueue"] for each in json.loads(answer["body"])["messageQueueAssignments"]]
        assert [(each["brokerName"], each["queueId"]) for each in queues] == [
            (NAMES[0], 0),
            (NAMES[1], 0),
            (NAMES[1], 1),
        ]


def test_grpc_clients_get_the_same_answer_from_either_shard(cluster, escrow):
    escrow("topic", "create", "parcels", "--spread")
    escrow("topic", "update", "parcels", "--readable", "false")
    await_route(cluster, "parcels", dict.fromkeys(NAMES, 4))
    first = cluster["a"].grpc_port
    second, mapped = first + SHARD_STEP, 18081

    def places(port):
        return [(name, f"127.0.0.1:{port + shard * SHARD_STEP}") for shard, name in enumerate(NAMES)]

    for client in (GrpcClient(at(cluster["a"], shard)) for shard in (0, 1)):
        eventually(lambda client=client: client.assignment("parcels", first) == places(first)[1:])
        for named in (first, second):
            assert client.route("parcels", named) == places(first)
        assert client.route("parcels", mapped) == places(mapped)
        assert client.route("not-yet", first) == places(first)[:1]


def test_the_load_generator_finds_its_topics_shard(cluster, escrow):
    escrow("topic", "create", "load", "--shard", 1)
    await_route(cluster, "load", {NAMES[1]: 4})
    name_server = f"127.0.0.1:{cluster['a'].name_server_port}"
    subprocess.run([BINARY, "bench", "--namesrv", name_server, "--topic", "load", "--count", "50"], check=True)
    assert escrow.json("topic", "show", "load", "--shard", 1)["topic"]["messages"] == 50
