"""How much one run measures."""

from dataclasses import dataclass

from comparison.settings import Effort


@dataclass(frozen=True)
class Plan:
    effort: Effort
    kills: int
    pauses: int
    patience: float  # For clients to resume after a fault. Stock ones read their routes every 30 s.
    paced_rate: int  # At which network bytes are counted.


FULL = Plan(Effort(warm_up=0.5, seconds=2.5), kills=5, pauses=2, patience=45, paced_rate=20_000)
SMALL = Plan(Effort(warm_up=0.1, seconds=0.4, runs=1), kills=1, pauses=1, patience=8, paced_rate=2000)
