"""`escrow store` on the folders of replicas."""

from contextlib import closing

from broker import Broker, eventually
from command_line import CommandLine
from remoting import Consumer, Producer


def first_segment(node):
    return min(int(path.stem) for path in node.data.glob("log/*.log"))


def test_a_replica_that_joined_late_is_read_and_backed_up_but_not_repaired(start_cluster, tmp_path):
    cluster = start_cluster("ab", fileReservedTime="0.00003")
    leader = cluster.leader()
    escrow = CommandLine(leader.url)
    with closing(Producer(leader)) as producer:
        producer.send(body=b"first")
        Consumer(leader).close()
        producer.send(body=b"owed")
        eventually(lambda: producer.send("RMQ_SYS_TRACE_TOPIC", bytes(100_000)) and first_segment(leader) > 0)
    late = cluster.add("c")
    cluster.settle()

    escrow("store", "backup", late.data, tmp_path / "data")
    late.kill()
    assert first_segment(late) > 0
    assert "sound" in escrow("store", "verify", late.data)
    assert "trimmed" in escrow("store", "dump", late.data)
    assert f"delete {late.data}/log/replica" in escrow.error("store", "repair", late.data, "--yes", code=1)

    restored = Broker(tmp_path)
    try:
        assert Consumer(restored).bodies()[-1] == b"owed"
    finally:
        restored.kill()
