"""etcd and three Escrow nodes with their default ports and settings, each on a loopback address of its own."""

import http.client
import json
import random
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

from .api import Api
from .broker import SECRET_KEY, Protection, is_listening, wait_until
from .escrow import Escrow
from .process import Server
from .session import Session
from .settings import ROOT, Settings, TrialError

_NAMES = "abc"
_NAMESRV_PORT = 9876
_ETCD_PORT = 2379
_PATIENCE = 30


@cache
def install_tools() -> None:
    script = "source scripts/lib; install_packages clients haproxy faults"
    script += "; unpack_package etcd-server; unpack_package haproxy"
    if subprocess.run(["bash", "-ec", script], cwd=ROOT, stdout=subprocess.DEVNULL).returncode != 0:
        raise TrialError("etcd, haproxy, Java and Go could not be installed")


class _DefaultPorts(Settings):
    """packaging/haproxy.cfg needs these."""

    @property
    def http_port(self) -> int:
        return 9880

    @property
    def grpc_port(self) -> int:
        return 8081

    @property
    def broker_port(self) -> int:
        return 10911


class Node(Escrow):
    def __init__(self, settings: Settings, name: str, host: str, cluster_settings: dict[str, object]) -> None:
        files = (settings.binary, settings.load_binary, settings.work_folder)
        super().__init__(_DefaultPorts(*files, _NAMESRV_PORT, settings.effort, host))
        self.name = name
        self.further_settings = {"nodeName": name, "bindAddress": host} | cluster_settings

    def get(self, path: str) -> bytes | None:
        """None unless the node answers with success."""
        with suppress(OSError, http.client.HTTPException, TrialError):
            return Api(self).fetch(path, timeout=2)
        return None

    def shard(self) -> dict[str, Any]:
        """What it knows of the one shard, or an empty dictionary."""
        return next(iter(json.loads(self.get("/api/v1/cluster") or "{}").get("shards", [])), {})


class Cluster:
    """Leaving the `with` block ends its processes and deletes its data."""

    def __init__(self, settings: Settings, balanced: bool = False, protection: Protection = Protection.NONE) -> None:
        self._protection = protection
        self._settings = settings
        self._network = f"127.{random.randrange(64, 128)}.{random.randrange(256)}"
        self._balancer = f"{self._network}.10" if balanced else None
        self._stack = ExitStack()
        self.nodes: list[Node] = []

    def __enter__(self) -> Self:
        install_tools()
        self._settings.work_folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=self._settings.work_folder)))
            common: dict[str, object] = {"etcdEndpoints": self._start_etcd(stack), "haSecret": SECRET_KEY}
            if self._balancer:
                common["brokerIP1"] = self._balancer
            for number, name in enumerate(_NAMES, 1):
                node = Node(self._settings, name, f"{self._network}.{number}", common)
                self.nodes.append(stack.enter_context(closing(node)))
                node.protection = self._protection
                node.launch()
            self.settle()
            if self._balancer:
                self._start_balancer(stack, self._balancer)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def name_servers(self) -> list[str]:
        """What clients are given."""
        if self._balancer:
            return [f"{self._balancer}:{_NAMESRV_PORT}"]
        return [node.settings.namesrv for node in self.nodes]

    def term(self) -> tuple[str, int] | None:
        """The leader and its epoch, if all nodes are ready, in sync and agreed on that."""
        for node in self.nodes:
            _ = node.server  # Raises if it has exited.
        views = [node.shard() for node in self.nodes]
        terms = {(view.get("leader", ""), view.get("epoch", 0)) for view in views}
        in_sync = all(len(view.get("inSync", ())) == len(self.nodes) for view in views)
        is_ready = all(node.get("/readyz") is not None for node in self.nodes)
        return terms.pop() if len(terms) == 1 and in_sync and is_ready else None

    def settle(self) -> tuple[Node, list[Node]]:
        """Waits for such a term, and returns the leader and its followers."""
        seen: list[tuple[str, int] | None] = [None]

        def is_settled() -> bool:
            seen[0] = self.term()
            return seen[0] is not None

        wait_until(is_settled, _PATIENCE)
        if seen[0] is None:
            words = "; ".join(f"{node.name}: {node.server.last_words()}" for node in self.nodes)
            raise TrialError(f"the three nodes did not come into sync: {words}")
        leader = self.nodes[_NAMES.index(seen[0][0])]
        return leader, [node for node in self.nodes if node is not leader]

    @contextmanager
    def steady(self) -> Iterator[Session]:
        """A session on the leader. Its figures stand only if all three stay in sync and lose nothing."""
        session = Session(self.settle()[0])
        term = self.term()
        yield session
        if session.faults:
            raise TrialError(", ".join(session.faults))
        if self.term() != term:
            raise TrialError("the leader or the in-sync set changed under load")

    def _start_etcd(self, stack: ExitStack) -> str:
        host = f"{self._network}.4"
        url, peer_url = f"http://{host}:{_ETCD_PORT}", f"http://{host}:{_ETCD_PORT + 1}"
        options = {
            "data-dir": self.folder / "etcd",
            "listen-client-urls": url,
            "advertise-client-urls": url,
            "listen-peer-urls": peer_url,
            "initial-advertise-peer-urls": peer_url,
            "initial-cluster": f"default={peer_url}",
        }
        command = [str(ROOT / "build/etcd-server/usr/bin/etcd"), *(f"--{key}={it}" for key, it in options.items())]
        etcd = self._start(stack, "etcd", command, (_ETCD_PORT, host))
        if not wait_until(lambda: "ready to serve client requests" in etcd.output(), _PATIENCE):
            raise TrialError(f"etcd did not become ready: {etcd.last_words()}")
        return url

    def _start_balancer(self, stack: ExitStack, host: str) -> None:
        hosts = {"BALANCER": host} | {f"NODE_{node.name.upper()}": node.settings.host for node in self.nodes}
        command = [str(ROOT / "build/haproxy/usr/sbin/haproxy"), "-db", "-f", str(ROOT / "packaging/haproxy.cfg")]
        self._start(stack, "haproxy", command, (_NAMESRV_PORT, host), hosts)

    def _start(
        self,
        stack: ExitStack,
        name: str,
        command: list[str],
        listener: tuple[int, str],
        environment: dict[str, str] | None = None,
    ) -> Server:
        if is_listening(*listener):
            raise TrialError(f"port {listener[0]}, which {name} needs, is taken")
        server = Server(command, self.folder / f"{name}.out", environment)
        stack.callback(server.kill)
        if not wait_until(lambda: is_listening(*listener), _PATIENCE):
            raise TrialError(f"{name} did not start: {server.last_words()}")
        return server
