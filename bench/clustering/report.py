"""Results as Markdown, and whether they meet their targets."""

import math
import statistics

from comparison.escrow import ESCROW
from comparison.results import Results
from comparison.rows import Row, Standing, rounded
from comparison.settings import ROCKETMQ_VERSIONS
from comparison.table import provenance

from . import capacity
from .costs import FOLLOWER, LEADER, RELAY, RELAYED
from .failover import KILL, PAUSE

_MEMORY = (
    Row("The leader", "leader_memory", " MiB", limit=192),
    Row("A follower", "follower_memory", " MiB", limit=192),
    Row("A node after failovers", "failover_memory", " MiB", limit=192),
)
# With the target after a kill, in seconds.
_FAILOVER = (
    ("The successor accepts a send", "successor", 3),
    ("The C++ SDK resumes, with three name servers", "sdk", 4),
    *((f"Java {it} producers behind haproxy resume", f"balanced_{it}", 4) for it in ROCKETMQ_VERSIONS),
    ("Java producers without a balancer: the first resumes", "stock_quickest", None),
    ("Java producers without a balancer: the last resumes", "stock_slowest", None),
)
_ROLES = {
    LEADER: "Leader",
    FOLLOWER: "Follower",
    RELAY: "Follower that passes all clients through",
    RELAYED: "Leader behind that follower",
}
_COSTS = {"cpu": " µs", "disk": " B", "in": " B", "out": " B"}


def _table(heading: str, alignment: str, lines: list[str]) -> list[str]:
    return [heading, alignment, *lines, ""] if lines else []


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _seconds(samples: list[float]) -> str:
    def show(value: float) -> str:
        return "not in time" if value == math.inf else f"{value:.2f} s"

    return show(max(samples)) + (f" (median {show(statistics.median(samples))})" if len(samples) > 1 else "")


def _thousands(rate: float) -> str:
    return f"{float(f'{rate:.2g}'):,.0f}/s"


class Report:
    def __init__(self, results: Results) -> None:
        self._samples = results.samples.get(ESCROW, {})
        self.missed = False
        lines = [*self._memory(), *self._failover(), *self._costs()]
        lines += provenance(results)
        self.figures = "\n".join(lines) + "\n"
        self.estimate = "\n".join(self._capacity())

    def _memory(self) -> list[str]:
        lines = []
        for row in _MEMORY:
            if samples := self._samples.get(row.figure):
                entry = Standing(row, max(samples), None, "")
                self.missed |= not entry.met
                verdict = "yes" if entry.met else "**no**"
                lines.append(_line(row.title, entry.show(entry.ours), f"at most {entry.show(row.limit)}", verdict))
        return _table("| Peak resident memory | | Target | Met |", "|---|--:|--:|---|", lines)

    def _failover(self) -> list[str]:
        lines = []
        for title, figure, target in _FAILOVER:
            if kills := self._samples.get(f"{figure}_{KILL}"):
                met = target is None or max(kills) <= target
                self.missed |= not met
                verdict = ("", "") if target is None else (f"{target} s", "yes" if met else "**no**")
                lines.append(_line(title, _seconds(kills), *verdict, _seconds(self._samples[f"{figure}_{PAUSE}"])))
        heading = "| Longest time until | After kill -9 of the leader | Target | Met | After a pause of the leader |"
        return _table(heading, "|---|--:|--:|---|--:|", lines)

    def _cost(self, role: str, kind: str) -> float:
        return statistics.median(self._samples[f"{role}_{kind}"])

    def _has_costs(self) -> bool:
        return all(f"{role}_{kind}" in self._samples for role in _ROLES for kind in _COSTS)

    def _costs(self) -> list[str]:
        lines = [
            _line(title, *(rounded(self._cost(role, kind)) + unit for kind, unit in _COSTS.items()))
            for role, title in _ROLES.items()
            if self._has_costs()
        ]
        return _table("| For each transaction | CPU | Disk | Received | Sent |", "|---|--:|--:|--:|--:|", lines)

    def _capacity(self) -> list[str]:
        if not self._has_costs():
            return []
        lines = []
        for nodes in capacity.SIZES:
            it = capacity.estimate(nodes, self._cost)
            rates = map(_thousands, (it.by_cpu, it.by_disk, it.by_network, it.rate))
            lines.append(_line(str(nodes), *rates, str(it.shards(nodes))))
        heading = "| Nodes | CPU allows | Disk allows | Network allows | Estimate | Shards |"
        return [
            *_table(heading, "|--:|--:|--:|--:|--:|--:|", lines),
            f"An estimate, not a measurement, for nodes of {capacity.CORES} cores, {capacity.DISK_BYTES / 1e6:.0f} MB/s"
            f" of synced writes and {capacity.NETWORK_BITS / 1e9:.0f} Gbit/s, used to {capacity.USE:.0%}.",
            "",
        ]
