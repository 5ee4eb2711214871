import select
import socket
import subprocess
import threading
from contextlib import ExitStack, closing, suppress

import pytest

from broker import eventually
from cluster import STEADY
from remoting import COMMIT, ROUTE, Connection, Consumer, Producer
from traffic import CUT_OFF


class Tap:
    """Stands at the address that a node gives its peers, and records what they exchange."""

    HOST = "127.0.0.9"

    def __init__(self, node):
        self.streams = []
        self._port = node.settings["haListenPort"]
        self._listener = socket.create_server((self.HOST, self._port))
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=(self._listener.accept()[0],), daemon=True).start()

    def _relay(self, peer):
        self.streams.append(stream := bytearray())
        with suppress(OSError), peer, socket.create_connection(("127.0.0.1", self._port)) as node:
            while data := (source := select.select([peer, node], [], [])[0][0]).recv(65536):
                stream += data
                (node if source is peer else peer).sendall(data)


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "TLS"])
def test_peers_use_tls_where_it_is_set_and_never_show_their_secret(start_cluster, tmp_path, request, tls):
    files = {"tlsCertFile": tmp_path / "certificate.pem", "tlsKeyFile": tmp_path / "key.pem"}
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1"
    outputs = ["-out", files["tlsCertFile"], "-keyout", files["tlsKeyFile"]]
    subprocess.run([*command.split(), *outputs], check=True, capture_output=True)
    cluster = start_cluster("", brokerIP2=Tap.HOST, **files if tls else {})
    taps = []
    for name in "abc":
        taps.append(Tap(cluster.add(name)))
        request.addfinalizer(taps[-1].close)
    cluster.settle()

    producer = Producer(cluster.followers()[0])
    assert producer.end(producer.prepare(body=b"a private matter"), COMMIT) == 0
    streams = [stream for tap in taps for stream in tap.streams if stream]
    assert len(streams) >= 2
    assert {stream.startswith(b"\x16\x03") for stream in streams} == {tls}
    assert any(b"a private matter" in stream for stream in streams) != tls
    assert not any(STEADY["haSecret"].encode() in stream for stream in streams)
    assert Consumer(cluster.fail_over()).bodies() == [b"a private matter"]


def test_a_node_with_another_secret_gets_neither_the_log_nor_service(start_cluster):
    cluster = start_cluster("ab")
    members = cluster.running()
    Producer(cluster.leader()).send(body=b"a private matter")
    outsider = cluster.add("c", haSecret="not the secret of the others", haTimeout=300)
    eventually(lambda: "haSecret" in outsider.log())
    with pytest.raises(CUT_OFF):
        Producer(outsider)
    assert not any(b"a private matter" in segment.read_bytes() for segment in outsider.segments())
    assert sorted(members[0].shard()["inSync"]) == ["a", "b"]
    assert not any(STEADY["haSecret"] in node.log() for node in cluster.running())

    outsider.stop()
    outsider.settings |= STEADY
    outsider.start()
    cluster.settle()


@pytest.mark.parametrize("crowded", ["leader", "follower"])
def test_clients_leave_descriptors_for_peers_and_files(start_cluster, crowded):
    descriptors, for_files, for_peers = 512, 128, 32
    cluster = start_cluster(launcher=["prlimit", f"--nofile={descriptors}"])
    leader, (follower, absent) = cluster.leader(), cluster.followers()
    node = leader if crowded == "leader" else follower
    absent.kill()
    cluster.settle()
    with ExitStack() as held:
        producer = held.enter_context(closing(Producer(node)))
        crowd = [held.enter_context(closing(Connection(node, "crowd"))) for _ in range(descriptors - for_files)]
        eventually(lambda: "raise `ulimit -n`" in node.log())
        # On a follower, each now wants a second descriptor, for its way to the leader.
        for client in crowd[: descriptors // 2]:
            client.request(ROUTE, {"topic": "orders"})
        for _ in range(3):
            producer.send()
        assert node.descriptors() < descriptors - for_peers
        absent.start()
        cluster.settle()
