"""Producers that each send one small transaction after another, and tell when each was accepted."""

import math
import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from comparison import maven
from comparison.broker import wait_until
from comparison.clients import sdk_program
from comparison.cluster import Cluster
from comparison.process import Server
from comparison.settings import JAVA_FOLDER, TrialError

TOPIC = "probes"
_JAVA_PRODUCERS = 12  # Each picks a name server at random, so nearly always some pick the leader's.
_LIFETIME = 300  # Seconds after which a probe ends by itself.
_ATTEMPT = re.compile(r"^(\d+) (\d+) (\d+) (accepted|failed)$", re.MULTILINE)


class Probes:
    """`program` is given a topic, its lifetime, and a list of name servers for each producer."""

    def __init__(self, cluster: Cluster, program: Sequence[str], name_servers: Sequence[str]) -> None:
        self._count = len(name_servers)
        output = Path(tempfile.mkdtemp(dir=cluster.folder)) / "attempts"
        command = [*program, TOPIC, str(_LIFETIME), *name_servers]
        self._process = Server(command, output, {"NAMESRV_ADDR": name_servers[0]})

    def close(self) -> None:
        self._process.kill()

    def await_all(self) -> None:
        since = time.time()
        if max(self.delays(since, 60)) == math.inf:
            raise TrialError(f"a producer cannot send to a sound cluster: {self._process.last_words()}")

    def delays(self, since: float, patience: float) -> list[float]:
        """For each producer, the seconds until a transaction that it began after `since` was accepted, or infinity."""
        delays = [math.inf] * self._count

        def have_all_resumed() -> bool:
            if not self._process.is_running():
                raise TrialError(f"the producers have exited: {self._process.last_words()}")
            for producer, began, ended, outcome in _ATTEMPT.findall(self._process.output()):
                if outcome == "accepted" and int(began) / 1000 > since:
                    delays[int(producer)] = min(delays[int(producer)], int(ended) / 1000 - since)
            return max(delays) < math.inf

        wait_until(have_all_resumed, since + patience - time.time())
        return delays


def sdk(cluster: Cluster, program: str) -> Probes:
    """One producer for each node, which it lists first."""
    servers = cluster.name_servers
    return Probes(cluster, [program], [";".join(servers[i:] + servers[:i]) for i in range(len(servers))])


def build_sdk_probe() -> str:
    return sdk_program("escrow_sdk_probe")


def java(cluster: Cluster, version: str) -> Probes:
    jvm = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", f"-Duser.home={cluster.folder}"]
    program = ["java", *jvm, "-cp", maven.classpath(version), str(JAVA_FOLDER / "Probe.java")]
    return Probes(cluster, program, [";".join(cluster.name_servers)] * _JAVA_PRODUCERS)
