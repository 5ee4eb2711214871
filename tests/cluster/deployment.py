"""Three nodes and three etcd members, each on a host of its own, and Java clients behind packaging/haproxy.cfg."""

import os
import re
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPException

from api import Api
from broker import ROOT, eventually
from cluster import Etcd, Node, Nodes
from load import CLIENT_PATIENCE, Load

NODES, ETCD_MEMBERS = ("a", "b", "c"), ("etcd1", "etcd2", "etcd3")
TOPICS = {"4.9.4": "orders-4", "5.5.1": "orders-5"}  # For each version of the client.
SETTINGS = {
    "brokerIP1": "127.0.0.1",
    "allowAnonymous": "true",
    "haSecret": "known to all of the nodes",
    "namesrvPort": 9876,
    "listenPort": 10911,
    "grpcPort": 8081,
    "httpPort": 9880,
    "haListenPort": 10912,
    "transactionTimeOut": 1000,
    "transactionCheckInterval": 2000,
    "transactionCheckMax": 10_000,
    "mappedFileSizeCommitLog": "4MiB",
}


class Deployment(Nodes):
    def __init__(self, folder, hosts):
        super().__init__()
        self.balancer_log = folder / "haproxy.log"
        self.hosts = hosts
        self.etcd = []
        self.loads = []

    def hosts_of(self, nodes):
        return [self.hosts[node.name] for node in nodes]

    def etcd_hosts(self):
        return [self.hosts[name] for name in ETCD_MEMBERS]

    def await_etcd(self):
        for member in self.etcd:
            eventually(member.is_healthy, CLIENT_PATIENCE)

    def await_progress(self):
        for probe in [load.progress() for load in self.loads]:
            eventually(probe, CLIENT_PATIENCE)

    def await_balancer(self):
        """Until haproxy uses every node."""
        eventually(
            lambda: "DOWN" not in dict(re.findall(r"/(\w) is (UP|DOWN)", self.balancer_log.read_text())).values()
        )

    def ask(self, question):
        """The first true answer of the leader's API. A busy machine can cause a failover at any time."""

        def attempt():
            with suppress(AssertionError, OSError, HTTPException):
                return question(Api(self.leader()))
            return None

        return eventually(attempt, CLIENT_PATIENCE)

    def histories(self):
        """Ends the load. Every transaction gets its answer first, so that none can be delivered afterwards."""
        for load in self.loads:
            load.stop_ordering()
        # After a check's rollback, a transaction stays open for a minute.
        self.ask(lambda api: all(item["doubted"] for item in api.items("/transactions", state="open", limit=200)))
        return {load.version: load.finish() for load in self.loads}


@contextmanager
def deploy(folder, hosts, seed, send_timeout, **settings):
    site = Deployment(folder, hosts)
    with ExitStack() as started:
        addresses = [host.address for host in site.etcd_hosts()]
        for name, host in zip(ETCD_MEMBERS, site.etcd_hosts(), strict=True):
            site.etcd.append(Etcd(folder / name, 2379, host.address, addresses, host.launcher))
            started.callback(site.etcd[-1].kill)
        site.await_etcd()

        started.callback(site.end)
        settings = SETTINGS | {"etcdEndpoints": ",".join(member.url for member in site.etcd)} | settings
        for name in NODES:
            host = hosts[name]
            site.nodes[name] = Node(folder / name, name, host=host.address, launcher=host.launcher, **settings)
        site.settle()

        places = {f"NODE_{name.upper()}": hosts[name].address for name in NODES} | {"BALANCER": "127.0.0.1"}
        command = [ROOT / "build/haproxy/usr/sbin/haproxy", "-db", "-f", ROOT / "packaging/haproxy.cfg"]
        with site.balancer_log.open("w") as log:
            haproxy = subprocess.Popen(command, env=os.environ | places, stdout=log, stderr=log)
        started.enter_context(haproxy)
        started.callback(haproxy.kill)

        for version, topic in TOPICS.items():
            site.ask(lambda api, topic=topic: api.call("PUT", f"/topics/{topic}", {"queues": 4}))
            site.loads.append(Load(folder, version, topic, seed, send_timeout))
            started.callback(site.loads[-1].kill)
        try:
            site.await_progress()
            yield site
        except BaseException:
            print(f"\n{site.logs()}\nThe logs and histories are in {folder}")
            raise
