"""Nodes that must not run. A start that is refused says so in one line, and changes nothing."""

import shutil

from broker import PATIENCE, Broker
from command_line import CommandLine
from remoting import Consumer, Producer


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "lock"}


def refusal(node, **changed):
    """What the stopped node says when it is started with these settings."""
    before = contents(node.data)
    assert node.segments()
    output, errors = CommandLine(node.url).run(*node.arguments(**changed), code=1)
    assert contents(node.data) == before
    assert "Ready" not in output
    [line] = errors.splitlines()
    return line


def stopped_follower(cluster):
    Producer(cluster.leader()).send()
    node = cluster.followers()[0]
    node.stop()
    return node


def test_a_duplicate_name(cluster):
    node, leader = stopped_follower(cluster), cluster.leader()
    epoch = cluster.settle()["epoch"]
    line = refusal(node, nodeName=leader.name)
    assert "nodeName" in line and f"'{leader.name}'" in line
    assert cluster.settle()["epoch"] == epoch
    assert Consumer(leader).bodies() == [b"paid"]


def test_a_node_whose_name_was_taken_while_it_hung_stops(cluster, tmp_path_factory, request):
    old = cluster.followers()[0]
    request.addfinalizer(old.kill)
    with old.frozen():
        cluster.add(old.name, folder=tmp_path_factory.mktemp("heir"))
    assert old.process.wait(PATIENCE) == 1
    assert f"taken the name {old.name}" in old.log().splitlines()[-1]
    cluster.settle()


def test_a_folder_of_another_cluster(start_cluster):
    node, other = stopped_follower(start_cluster("ab")), start_cluster("xy")
    line = refusal(node, etcdEndpoints=other.etcd.url)
    assert "another cluster" in line and str(node.data) in line
    assert [member["name"] for member in other.leader().status()["nodes"]] == ["x", "y"]
    # Nor may it found one, as it would if etcd had lost its data.
    assert "cluster" in refusal(node, brokerClusterName="Misspelt")


def test_a_replicas_folder_does_not_start_alone_until_it_is_told_to(start_cluster):
    node = stopped_follower(start_cluster("ab"))
    del node.settings["etcdEndpoints"], node.settings["nodeName"]
    line = refusal(node)
    assert "etcdEndpoints" in line and str(node.data) in line

    (node.data / "log/replica").unlink()
    node.start()
    assert Consumer(node).bodies() == [b"paid"]


def test_an_unreachable_etcd(start_cluster):
    cluster = start_cluster("ab")
    node = stopped_follower(cluster)
    cluster.etcd.kill()
    assert cluster.etcd.url.removeprefix("http://") in refusal(node)


def test_a_single_nodes_folder_does_not_join_a_cluster_that_has_a_log(cluster, tmp_path):
    node = stopped_follower(cluster)
    single = Broker(tmp_path, first_port=cluster.spare_ports())
    try:
        Producer(single).send(body=b"the only copy")
    finally:
        single.kill()
    node.wipe()
    shutil.move(single.data, node.data)
    assert str(node.data) in refusal(node)
