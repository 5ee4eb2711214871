"""The pages about clusters, on real etcd and real nodes."""

import json
import re
from contextlib import ExitStack

import pytest

from broker import BINARY, ROOT, eventually
from claims import runs, runs_command
from cluster import Etcd
from pages import PAGES

HOSTS = {"a": "10.0.0.1", "b": "10.0.0.2", "c": "10.0.0.3"}
PATIENT = "--set haTimeout=8000"  # A busy machine stalls a process for longer than the default of a second.


@pytest.fixture
def start_etcd(shell, tmp_path):
    with ExitStack() as started:

        def start(*hosts):
            members = []
            for host in hosts:
                members.append(Etcd(tmp_path / f"etcd-{host}", 2379, host, hosts))
                started.callback(members[-1].kill)
            eventually(lambda: all(member.is_healthy() for member in members))

        yield start


@runs("docs/cluster.md", settings="haSecret", wait="export", planned="transfer", rolling="for node")
def test_from_one_node_to_three_and_planned_work(shell, start_etcd, settings, wait, planned, rolling):
    def serve(name):
        return shell.serve(f"escrow serve -c broker.conf {PATIENT}", shell.folder / name)

    def operate(script):
        return shell(f"{wait.commands()[0]}\n{script}")

    start_etcd(*HOSTS.values())
    for name, host in HOSTS.items():
        (shell.folder / name).mkdir()
        own = settings.text.replace("nodeName=a", f"nodeName={name}")
        shell.write(f"{name}/broker.conf", own.replace("bindAddress=10.0.0.1", f"bindAddress={host}"))
        shell.write(f"{name}/plain_acl.yml", PAGES["docs/security.md"].block("accounts:").text)
    single = shell.serve("escrow serve", shell.folder / "a")
    shell("escrow send orders 'from the single node'")
    single.interrupt()
    nodes = {name: serve(name) for name in HOSTS}
    shell(wait.text)

    # No ssh and no systemd: the loop waits at that line while the test restarts the node.
    loop = shell.start(f'ssh() {{ echo "ssh $*"; read -r; }}\n{wait.text}{rolling.text}')
    for name, host in HOSTS.items():
        loop.await_output(f"ssh {host} sudo systemctl restart escrow")
        nodes[name].interrupt()
        nodes[name] = serve(name)
        loop.type("\n")
    assert len(re.findall("Settled +yes", loop.finish())) == 1 + len(HOSTS)

    operate(planned.text)
    [shard] = json.loads(operate("escrow cluster status --json"))["shards"]
    assert (shard["leader"], sorted(shard["inSync"])) == ("b", ["a", "b"])
    assert "from the single node" in operate("escrow message list --topic orders")


@runs_command("scripts/cluster")
@runs("docs/shards.md", block="cluster grow")
def test_shards_on_the_local_cluster(shell, command, block):
    shell.environment["ESCROW_BIN"] = str(BINARY)
    cluster = shell.serve(f"{command} {PATIENT}", ROOT)
    shell("escrow cluster status --wait")
    shell(block.text)
    for shard, topics in enumerate([["orders"], ["orders", "payments"], ["orders", "payments"]]):
        assert [topic["name"] for topic in shell.json(f"escrow topic list --shard {shard}")] == topics
    cluster.interrupt()


@runs("docs/etcd.md", block="role add")
def test_the_user_in_etcd_may_found_a_cluster_and_an_operator_may_delete_it(shell, start_etcd, block):
    start_etcd("127.0.0.1")
    job = shell.start(block.text)
    for prompt in ("Password of escrow", "again"):
        job.await_output(prompt).type("secret\n")
    job.finish()
    shell("etcdctl user add root:secret && etcdctl user grant-role root root && etcdctl auth enable")
    settings = "nodeName=a etcdEndpoints=127.0.0.1 etcdUser=escrow etcdPassword=secret replicas=1 minInSyncReplicas=1"
    node = shell.serve("escrow serve " + re.sub(r"(\S+)", r"--set \1", settings))
    shell("escrow send orders paid")
    node.interrupt()

    shell.environment["ETCDCTL_USER"] = "root:secret"
    [delete] = (span for span in PAGES["docs/cluster.md"].spans if span.startswith("etcdctl"))
    assert int(shell(delete)) > 0
    assert shell("etcdctl get --prefix /") == ""
