"""The API, the command line and the metrics on the nodes of a cluster."""

import re
import subprocess

import contract
from api import Api
from broker import eventually
from command_line import CommandLine
from remoting import Producer

ADMIN = ("on-call", "admin-secret-1")
READER = ("support", "reader-secret-2")
ACCOUNTS = f"""
accounts:
  - {{ accessKey: {ADMIN[0]}, secretKey: {ADMIN[1]}, admin: true }}
  - {{ accessKey: {READER[0]}, secretKey: {READER[1]}, readOnly: true }}
"""


def metrics(node):
    """By name, with any label beyond the cluster's and the shard's."""
    response, text = Api(node).raw("GET", "/metrics")
    assert response.status == 200
    lines = re.sub(r'cluster_name="\w+",shard="0",?', "", text.decode()).replace("{}", "").splitlines()
    samples = (line.removeprefix("escrow_").split() for line in lines if not line.startswith("#"))
    return {name: float(value) for name, value in samples}


def kinds(report):
    return {finding["kind"] for finding in report["findings"]}


def readiness(node):
    return Api(node).raw("GET", "/readyz")[0].status


def test_any_node_can_be_asked_and_told(cluster):
    leader, (follower, other) = cluster.leader(), cluster.followers()
    api, escrow = Api(follower), CommandLine(follower.url)
    assert escrow.json("cluster", "status", "--wait")["findings"] == []
    seen = api.get("/cluster")
    assert (seen["node"], seen["etcd"]["reachable"]) == (follower.name, True)
    assert [(node["name"], node["url"]) for node in seen["nodes"]] == [(name, cluster[name].url) for name in "abc"]
    assert [seen["shards"][0][name] for name in ("role", "leaderUrl", "inSync")] == ["follower", leader.url, [*"abc"]]
    assert re.search(rf"^0 +broker-a +{leader.name} +\d+ +yes +a b c +a b c ", escrow("cluster", "status"), re.M)

    # The API names the leader, and the command line goes there.
    assert leader.url in api.get("/topics", status=307)["error"]["message"]
    target = "/api/v1/topics?q=a%20b"
    assert api.raw("GET", target)[0].getheader("Location") == leader.url + target
    half = Producer(follower).prepare()
    escrow("txn", "commit", half.id)
    assert Api(leader).state(half) == "committed"
    assert escrow.json("status")["node"] == leader.name
    assert escrow("doctor") == "Nothing is wrong.\n"

    eventually(lambda: [readiness(node) for node in cluster.running()] == [200] * 3)
    led, followed = metrics(leader), metrics(follower)
    assert (led["transactions_committed_total"], led['cluster_role{role="leader"}']) == (1, 1)
    assert f'cluster_follower_lag_bytes{{follower="{other.name}"}}' in led
    assert [followed[f"cluster_{name}"] for name in ("in_sync_replicas", "has_leader", "outage")] == [3, 1, 0]
    assert all(name.startswith(("cluster_", "sync_duration_")) for name in followed)

    # When a transfer returns, the new leader serves.
    moved = Api(other).post("/cluster/shards/0/transfer", {"to": follower.name})
    assert (moved["outcome"], moved["shard"]["leader"]) == ("done", follower.name)
    assert moved["shard"]["epoch"] > seen["shards"][0]["epoch"]
    assert api.state(half) == "committed"
    assert f"transfer shard 0 from {leader.name} to {follower.name}" in other.log()
    assert "already leads" in escrow("cluster", "transfer", "--to", follower.name)
    escrow("cluster", "status", "--wait")
    assert escrow.json("cluster", "transfer")["shard"]["leader"] != follower.name
    assert escrow.json("txn", "show", half.id)[0]["transaction"]["state"] == "committed"

    assert "nobody" in escrow.error("cluster", "transfer", "--to", "nobody", code=3)
    assert "no shard" in escrow.error("cluster", "transfer", "--shard", 1, code=3)
    assert "no shard 1" in escrow.error("status", "--shard", 1, code=3)
    api.post("/cluster/nodes/nobody/drain", status=404)
    api.post("/cluster/shards/0/transfer", {"node": "a"}, status=400)
    api.post("/cluster/grow", {"shards": 65}, status=400)
    api.call("DELETE", f"/cluster/nodes/{other.name}", status=409)
    assert api.post("/cluster/grow", {"shards": 1})["outcome"] == "unchanged"
    assert api.post(f"/cluster/nodes/{other.name}/undrain")["outcome"] == "unchanged"
    assert api.call("DELETE", "/cluster/nodes/nobody")["outcome"] == "unchanged"
    assert api.post(f"/cluster/nodes/{other.name}/drain")["outcome"] == "done"
    in_contract = {each["operationId"] for _, _, each in contract.OPERATIONS if "cluster" in each.get("tags", [])}
    assert in_contract <= contract.exercised


def test_a_command_waits_out_a_failover(cluster):
    leader, (follower, _) = cluster.leader(), cluster.followers()
    escrow = CommandLine(follower.url)
    escrow("topic", "create", "orders")
    leader.kill()
    assert [topic["name"] for topic in escrow.json("topic", "list")] == ["orders"]


def test_a_node_is_replaced(cluster):
    leader, (old, _) = cluster.leader(), cluster.followers()
    escrow = CommandLine(leader.url)
    old.stop()
    eventually(lambda: {"clusterOutOfSync", "clusterNodeDown"} <= kinds(Api(leader).get("/doctor")))
    assert f"Node {old.name} is not in sync" in escrow("doctor", code=1)
    assert "not settled" in escrow.error("cluster", "status", "--wait", "--timeout", 0, code=1)
    escrow("cluster", "transfer", "--to", old.name, code=1)
    escrow("cluster", "remove", old.name, code=1)

    escrow("cluster", "drain", old.name, "--wait")
    assert "clusterTooFewReplicas" in kinds(escrow.json("cluster", "status"))
    new = cluster.add("d", minInSyncReplicas=1)
    assert "Removed" in escrow("cluster", "remove", old.name)
    settled = escrow.json("cluster", "status", "--wait")
    assert settled["shards"][0]["inSync"] == [node.name for node in cluster.running()]
    assert [(finding["kind"], f"1 on {new.name}" in finding["message"]) for finding in settled["findings"]] == [
        ("clusterNodesDiffer", True)
    ]


def test_trouble_is_named_without_a_leader_and_without_etcd(start_cluster):
    cluster = start_cluster("ab", replicas=2, haTimeout=1000)
    leader = cluster.leader()
    (follower,) = set(cluster.running()) - {leader}
    escrow = CommandLine(follower.url)
    cluster.etcd.kill()
    eventually(lambda: metrics(follower)["cluster_etcd_reachable"] == 0)
    assert "unreachable" in escrow("cluster", "status")

    leader.kill()
    eventually(lambda: readiness(follower) == 503)
    assert {"clusterEtcdUnreachable", "clusterOutage"} <= kinds(escrow.json("doctor", code=1))
    assert metrics(follower)["cluster_outage"] == 1
    assert Api(follower).raw("GET", "/healthz")[0].status == 200


def test_accounts_and_tls_hold_on_the_way_to_the_leader(start_cluster, tmp_path):
    certificate, key, accounts = tmp_path / "certificate.pem", tmp_path / "key.pem", tmp_path / "plain_acl.yml"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    accounts.touch(mode=0o600)
    accounts.write_text(ACCOUNTS)
    security = {"tlsMode": "enforcing", "tlsCertFile": certificate, "tlsKeyFile": key}
    cluster = start_cluster("ab", replicas=2, account=ADMIN, aclEnable="true", aclFile=accounts, **security)
    leader, (follower,) = cluster.leader(), cluster.followers()

    def escrow(account, *words, code=0):
        keys = {"ESCROW_ACCESS_KEY": account[0], "ESCROW_SECRET_KEY": account[1]}
        command_line = CommandLine(f"https://127.0.0.1:{follower.http_port}")
        return command_line(*words, "--ca-file", certificate, code=code, **keys)

    escrow((ADMIN[0], READER[1]), "cluster", "status", code=5)
    assert f"https://127.0.0.1:{leader.http_port}" in escrow(READER, "cluster", "status", "--wait")
    for words in (["transfer"], ["drain", "a"], ["undrain", "a"], ["remove", "a"], ["grow", 2]):
        escrow(READER, "cluster", *words, code=5)
    escrow(READER, "topic", "create", "orders", code=5)
    escrow(ADMIN, "topic", "create", "orders")
    assert f"operator {ADMIN[0]}: set topic orders" in leader.log()
    escrow(ADMIN, "cluster", "transfer")
    assert f"operator {ADMIN[0]}: transfer shard 0" in follower.log()
