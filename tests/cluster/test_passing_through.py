import json
import time

from api import Api
from grpc_client import FORBIDDEN, OK, UNAUTHORIZED, GrpcClient
from remoting import ROUTE, SEND, Connection, Consumer, Producer

NO_PERMISSION = 16
ADMIN, SHOP = ("on-call", "admin-secret"), ("shop", "shop-secret")
STRANGER, TRUSTED = "127.0.0.77", "127.0.0.78"
# A leader that took a passed connection for the follower's own would trust everyone.
ACCOUNTS = f"""
globalWhiteRemoteAddresses: [127.0.0.1, {TRUSTED}]
accounts:
  - {{ accessKey: {ADMIN[0]}, secretKey: {ADMIN[1]}, admin: true }}
  - {{ accessKey: {SHOP[0]}, secretKey: {SHOP[1]}, topicPerms: [orders=PUB] }}
"""


def test_every_node_answers_routes_and_serves_both_protocols(cluster):
    Api(cluster.leader()).call("PUT", "/topics/orders", {})
    for node in cluster.running():
        route = json.loads(Connection(node, "checkout").call(ROUTE, {"topic": "orders"})["body"])
        assert route["brokerDatas"][0]["brokerAddrs"] == {"0": f"127.0.0.1:{node.port}"}
        assert set(GrpcClient(node).route("orders")) == {("broker-a", f"127.0.0.1:{node.grpc_port}")}

    # The load generator verifies each message that it receives.
    follower = cluster.followers()[0]
    load = ["bench", "--namesrv", f"127.0.0.1:{follower.name_server_port}", "--count", 300, "--queues", 2]
    follower.escrow(*load, "--topic", "remoting")
    follower.escrow(*load, "--topic", "grpc", "--grpc", f"127.0.0.1:{follower.grpc_port}")


def test_a_request_whose_client_has_left_is_not_passed_on_late(cluster):
    """Its client has sent it again elsewhere, so it would be delivered twice."""
    leader, follower = cluster.leader(), cluster.followers()[0]
    with leader.frozen():
        impatient = Connection(follower, "checkout")
        impatient.request(SEND, Producer.send_fields(impatient, "orders", {}), b"abandoned")
        time.sleep(0.3)  # Now it waits for the leader.
        impatient.close()
        time.sleep(0.3)
    for _ in range(3):
        Producer(follower).send(body=b"paid")
    assert Consumer(leader).bodies() == [b"paid"] * 3


def test_a_request_that_was_given_up_while_its_node_was_paused_is_not_stored(cluster):
    leader = cluster.leader()
    with leader.frozen():
        impatient = Connection(leader, "checkout")
        impatient.request(SEND, Producer.send_fields(impatient, "orders", {}), b"abandoned")
        time.sleep(0.3)
        impatient.close()
    Producer(leader).send(body=b"paid")
    assert Consumer(leader).bodies() == [b"paid"]


def test_a_clients_address_and_rights_hold_through_a_follower(start_cluster, tmp_path):
    accounts = tmp_path / "plain_acl.yml"
    accounts.touch(mode=0o600)
    accounts.write_text(ACCOUNTS)
    cluster = start_cluster(aclEnable="true", aclFile=accounts, account=ADMIN)
    follower = cluster.followers()[0]

    def remoting(topic, **options):
        connection = Connection(follower, "checkout", **options)
        return connection.call(SEND, Producer.send_fields(connection, topic, {}), b"paid", accept=None)["code"]

    def grpc(topic, **options):
        return GrpcClient(follower, **options).send(topic, b"paid")

    cases = [
        ("orders", SHOP, STRANGER, [0, OK]),
        ("salaries", SHOP, STRANGER, [NO_PERMISSION, FORBIDDEN]),
        ("orders", (SHOP[0], "a wrong secret"), STRANGER, [NO_PERMISSION, UNAUTHORIZED]),
        ("orders", None, STRANGER, [NO_PERMISSION, UNAUTHORIZED]),
        ("orders", None, TRUSTED, [0, OK]),
    ]
    for topic, account, source, codes in cases:
        assert [send(topic, account=account, source=source) for send in (remoting, grpc)] == codes, (account, source)
    messages = Api(cluster.leader(), ADMIN).items("/messages", topic="orders")
    hosts = [message["content"]["bornHost"].partition(":")[0] for message in messages]
    assert hosts == [TRUSTED, TRUSTED, STRANGER, STRANGER]
    Api(follower).get("/transactions", status=401)
