"""An estimate for larger clusters, from what one transaction costs a leader, a follower and a relay."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from .costs import FOLLOWER, LEADER, RELAY, RELAYED

# The node that is assumed, and how much of it may be used.
CORES = 8
DISK_BYTES = 500e6
NETWORK_BITS = 10e9
USE = 0.7
REPLICAS = 3
SIZES = (3, 5, 9, 15)

Cost = Callable[[str, str], float]  # Of one transaction, by role and by "cpu" (µs), "disk", "in" or "out" (bytes).


@dataclass(frozen=True)
class Estimate:
    """In transactions a second."""

    by_cpu: float
    by_disk: float
    by_network: float
    by_one_shard: float

    @property
    def rate(self) -> float:
        return min(self.by_cpu, self.by_disk, self.by_network)

    def shards(self, nodes: int) -> int:
        """As many for each node, so that all lead alike."""
        return nodes * math.ceil(self.rate / self.by_one_shard / nodes)


def estimate(nodes: int, cost: Cost) -> Estimate:
    relayed = (nodes - 1) / nodes  # The share of clients that are connected to another node than their leader.

    def leading(kind: str) -> float:
        return (1 - relayed) * cost(LEADER, kind) + relayed * cost(RELAYED, kind)

    def limit(supply: float, kind: str) -> float:
        relaying = max(cost(RELAY, kind) - cost(FOLLOWER, kind), 0)
        return nodes * USE * supply / (leading(kind) + (REPLICAS - 1) * cost(FOLLOWER, kind) + relayed * relaying)

    return Estimate(
        by_cpu=limit(CORES * 1e6, "cpu"),
        by_disk=limit(DISK_BYTES, "disk"),
        by_network=min(limit(NETWORK_BITS / 8, way) for way in ("in", "out")),
        by_one_shard=USE * 1e6 / leading("cpu"),
    )
