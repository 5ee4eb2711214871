"""Real etcd and real nodes. It builds on the helpers of tests/operate."""

import base64
import http.client
import itertools
import json
import random
import shutil
import signal
import socket
import ssl
import subprocess
from contextlib import ExitStack, closing, suppress

from broker import PATIENCE, ROOT, Broker, eventually
from command_line import CommandLine

ETCD = ROOT / "build/etcd-server/usr/bin/etcd"
MAX_NODES, MAX_SHARDS, SHARD_STEP = 6, 4, 8
NODE_PORTS = MAX_SHARDS * SHARD_STEP
HA_PORT = 5  # Above the five that every broker has.

# A busy machine stalls a process for longer than the default of a second. A killed leader is replaced at once anyway.
STEADY = {"haTimeout": 8000, "haSecret": "known to all of the nodes", "shardPortStep": SHARD_STEP}


def claim_ports():
    """A listener that claims the block of ports above it, so that those of a stopped node are not given away."""
    size = 8 + MAX_NODES * NODE_PORTS
    while True:
        with ExitStack() as held, suppress(OSError):
            first = random.randrange(1200, 8000, size)
            claim = held.enter_context(socket.create_server(("127.0.0.1", first)))
            for port in range(first + 1, first + size):
                socket.create_server(("127.0.0.1", port)).close()
            held.pop_all()
            return claim


def get_json(connection, path, headers=None):
    """None unless the server answers with success."""
    with closing(connection), suppress(OSError, http.client.HTTPException):
        connection.request("GET", path, headers=headers or {})
        response = connection.getresponse()
        return json.load(response) if response.status == 200 else None
    return None


class Etcd:
    """One member, which takes `port` and the next. `members` gives the host of each, itself included."""

    def __init__(self, folder, port, host="127.0.0.1", members=("127.0.0.1",), launcher=()):
        self._host, self._port = host, port
        self.url = f"http://{host}:{port}"
        self._log = folder / "stderr"
        peer_url = f"http://{host}:{port + 1}"
        options = {
            "name": host,
            "data-dir": folder / "data",
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": peer_url,
            "initial-advertise-peer-urls": peer_url,
            "initial-cluster": ",".join(f"{member}=http://{member}:{port + 1}" for member in members),
        }
        self._command = [*launcher, ETCD, *(f"--{name}={value}" for name, value in options.items())]
        folder.mkdir()
        self.start()

    def start(self):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def is_healthy(self):
        assert self.process.poll() is None, self._log.read_text()
        return get_json(http.client.HTTPConnection(self._host, self._port, timeout=2), "/health") is not None

    def kill(self):
        self.process.kill()
        self.process.wait()


class Node(Broker):
    """`account` is the operator's that `status` signs in with."""

    def __init__(self, folder, name, account=None, host="127.0.0.1", **settings):
        self.name, self.host, self._account = name, host, account
        folder.mkdir(exist_ok=True)
        super().__init__(folder, nodeName=name, bindAddress=host, **settings)
        self.url = f"http://{host}:{self.http_port}"

    def __repr__(self):
        return f"node {self.name}"

    def is_running(self):
        return self.process.poll() is None

    def wipe(self):
        assert not self.is_running()
        shutil.rmtree(self.data)

    def segments(self):
        return sorted(self.data.glob("log/*.log"))

    def escrow(self, *words, **options):
        return CommandLine(self.url)(*words, **options)

    def status(self, timeout=PATIENCE):
        """What this node knows of the cluster, or None if it does not answer."""
        if certificate := self.settings.get("tlsCertFile"):
            context = ssl.create_default_context(cafile=certificate)
            connection = http.client.HTTPSConnection(self.host, self.http_port, timeout=timeout, context=context)
        else:
            connection = http.client.HTTPConnection(self.host, self.http_port, timeout=timeout)
        keys = base64.b64encode(":".join(self._account or ()).encode()).decode()
        return get_json(connection, "/api/v1/cluster", {"Authorization": f"Basic {keys}"} if keys else None)

    def shard(self, number=0):
        """One shard of `status`, or an empty dictionary."""
        return next((shard for shard in (self.status() or {}).get("shards", []) if shard["shard"] == number), {})


class Nodes:
    """What can be asked of the nodes of a cluster, wherever they run."""

    def __init__(self):
        self.nodes = {}

    def __getitem__(self, name):
        return self.nodes[name]

    def running(self):
        return [node for node in self.nodes.values() if node.is_running()]

    def agreed(self, shard=0, in_sync=None):
        """The leader's account of the shard, or None unless all that run name that leader and epoch, and it serves.

        `in_sync` is the nodes that must be the in-sync set, and be linked to the leader.
        """
        views = {node.name: node.shard(shard) for node in self.running()}
        terms = {(view.get("leader"), view.get("epoch")) for view in views.values()}
        state = views.get(terms.pop()[0], {})
        if terms or state.get("role") != "leader" or not state["serving"]:
            return None
        if in_sync is None:
            return state
        names = sorted(node.name for node in in_sync)
        linked = all(views[name]["role"] in ("leader", "follower") for name in names)
        return state if linked and all(sorted(views[name]["inSync"]) == names for name in names) else None

    def settle(self, shard=0, in_sync=None):
        """Waits until these nodes, or else all that run, are the in-sync set. Returns the shard's state."""
        return eventually(lambda: self.agreed(shard, in_sync or self.running()))

    def leader(self, shard=0):
        return self[eventually(lambda: self.agreed(shard))["leader"]]

    def followers(self, shard=0):
        leader = self.leader(shard)
        return [node for node in self.running() if node is not leader]

    def make_leader(self, node, shard=0):
        if self.leader(shard) is not node:
            node.escrow("cluster", "transfer", "--shard", shard, "--to", node.name)
        eventually(lambda: self.leader(shard) is node)

    def fail_over(self):
        """Kills the leader once all are in sync, and returns its successor."""
        self[self.settle()["leader"]].kill()
        return self.leader()

    def check_replicas(self):
        """Ends the nodes. Each log must be sound, and the same as the others up to the end of the shortest."""
        nodes = self.running()
        for node in nodes:
            node.kill()
        end = min(json.loads(node.escrow("store", "verify", node.data, "--json"))["bytes"] for node in nodes)
        logs = [b"".join(segment.read_bytes() for segment in node.segments())[:end] for node in nodes]
        assert len(set(logs)) == 1, "the replicas differ"

    def end(self):
        """Fails if a node had crashed."""
        for node in self.nodes.values():
            node.kill()
        for node in self.nodes.values():
            assert node.process.returncode in (0, -signal.SIGKILL), node.log()

    def logs(self, lines=40):
        tails = {name: node.log().splitlines()[-lines:] for name, node in self.nodes.items()}
        return "\n".join(f"{name}| {line}" for name, tail in tails.items() for line in tail)


class Cluster(Nodes):
    """One etcd and the named nodes on loopback. Leaving the `with` block ends them, and fails if a node had crashed."""

    def __init__(self, folder, names="abc", **settings):
        super().__init__()
        self._folder = folder
        self._names = names
        self._claim = claim_ports()
        first = self._claim.getsockname()[1]
        self._first_ports = itertools.islice(itertools.count(first + 8, NODE_PORTS), MAX_NODES)
        self.etcd = Etcd(folder / "etcd", first + 1)
        self._settings = STEADY | {"etcdEndpoints": self.etcd.url} | settings

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(self)
            eventually(self.etcd.is_healthy)
            for name in self._names:
                self.add(name)
            if 0 < len(self.nodes) <= self._settings.get("replicas", 3):
                for shard in range(self._settings.get("shards", 1)):
                    self.settle(shard)
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self.etcd.kill()
        print(self.logs())  # pytest shows this if the test fails.
        with self._claim:
            self.end()

    def spare_ports(self):
        """The first of as many ports as a node needs."""
        return next(self._first_ports)

    def folder_of(self, name):
        return self._folder / name

    def add(self, name, folder=None, **settings):
        """Starts a node, and does not wait for it to catch up."""
        first = self.spare_ports()
        ports = {"first_port": first, "haListenPort": first + HA_PORT}
        self.nodes[name] = Node(folder or self.folder_of(name), name, **self._settings | ports | settings)
        return self[name]
