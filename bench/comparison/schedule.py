"""Takes each broker through its trials, one broker at a time."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from . import measures
from .broker import Broker, Protection
from .cluster import Cluster
from .escrow import ESCROW, Escrow
from .replicated import ReplicatedRocketMq
from .results import Results
from .rocketmq import RocketMq, label_of
from .rows import ASYNC_FLUSH, PROXY, REPLICATED, SYNC_FLUSH
from .session import Options, Session
from .settings import Settings, TrialError
from .trials import Rival, Trial


class Schedule:
    def __init__(self, settings: Settings, trials: Sequence[Trial], results: Results, results_file: Path) -> None:
        self._settings = settings
        self._trials = trials
        self._results = results
        self._results_file = results_file
        self._began = time.monotonic()

    def run(self, brokers: Sequence[str]) -> None:
        if ESCROW in brokers:
            self._stage(ESCROW, partial(Escrow, self._settings), [it for it in self._trials if not it.clustered])
            self._cluster_stage([trial for trial in self._trials if trial.clustered])
        versions = [name for name in brokers if name != ESCROW]
        for version in versions:
            has_timers = not version.startswith("4.")
            self._rival_stage(version, ASYNC_FLUSH, Rival.ASYNC | (Rival.TIMERS if has_timers else Rival.NONE))
        for version in versions:
            self._rival_stage(version, SYNC_FLUSH, Rival.SYNC)
            if not version.startswith("4."):
                self._rival_stage(version, PROXY, Rival.PROXY)
        if versions:
            fastest = max(versions, key=lambda name: self._results.median(label_of(name, ASYNC_FLUSH), "rate") or 0)
            self._rival_stage(fastest, ASYNC_FLUSH, Rival.FASTEST)
            self._rival_stage(fastest, REPLICATED, Rival.REPLICATED)

    def _rival_stage(self, version: str, flush: str, role: Rival) -> None:
        def create() -> Broker:
            if flush == REPLICATED:
                return ReplicatedRocketMq(self._settings, version)
            return RocketMq(self._settings, version, flush)

        self._stage(label_of(version, flush), create, [trial for trial in self._trials if trial.rivals & role])

    def _stage(self, label: str, create: Callable[[], Broker], trials: Sequence[Trial]) -> None:
        if not trials:
            return
        with self._step(label, "set-up"), closing(create()) as broker:
            session = Session(broker)
            for trial in trials:
                with self._step(label, trial.name):
                    self._make_ready(session, trial)
                    self._record(session, trial, self._measure(session, trial))
            try:
                broker.audit()
            except TrialError:
                self._results.samples.pop(label, None)
                raise

    def _cluster_stage(self, trials: Sequence[Trial]) -> None:
        """Each trial has a new cluster, since three logs soon fill a disk."""
        concurrency: Options = {}
        for trial in trials:
            with self._step(ESCROW, trial.name):
                if not concurrency:
                    with Cluster(self._settings) as cluster, cluster.steady() as session:
                        concurrency = measures.best_concurrency(session)
                with Cluster(self._settings, protection=trial.protection) as cluster, cluster.steady() as session:
                    session.concurrency = concurrency
                    samples = self._measure(session, trial)
                self._record(session, trial, samples)

    def _make_ready(self, session: Session, trial: Trial) -> None:
        broker = session.broker
        if trial.needs_warmth and not session.concurrency:
            self._revive(session)
            if broker.label not in self._results.concurrency:
                self._results.concurrency[broker.label] = measures.best_concurrency(session)
            session.concurrency = self._results.concurrency[broker.label]
            self._say(f"{broker.label}: ready, with {session.concurrency}")
        broker.protection = trial.protection
        if not trial.keeps_log:
            broker.make_room()
        if trial.needs_warmth:
            self._revive(session)
            if broker.label != ESCROW and Protection.TLS in trial.protection and not session.is_warm_for_tls:
                session.run({"warm_up": 0, "duration": session.effort.jvm_warm_up / 4})
                session.is_warm_for_tls = True

    @staticmethod
    def _revive(session: Session) -> None:
        if not session.broker.is_running():
            session.broker.wipe()
            session.start()
            if session.broker.label != ESCROW:
                measures.warm_up(session)

    @staticmethod
    def _measure(session: Session, trial: Trial) -> dict[str, list[float]]:
        session.faults.clear()
        samples: dict[str, list[float]] = {}
        for figure, value in trial.measure(session):
            samples.setdefault(trial.prefix + figure, []).append(round(value, 3))
        return samples

    def _record(self, session: Session, trial: Trial, samples: dict[str, list[float]]) -> None:
        label = session.broker.label
        self._say(f"{label}: {trial.name}: {samples}")
        # A rival's figures stand whatever it broke on the way. Escrow's count only if it kept its promises.
        if label != ESCROW or not session.faults:
            self._results.samples.setdefault(label, {}).update(samples)
        if session.faults:
            raise TrialError(", ".join(session.faults))

    @contextmanager
    def _step(self, label: str, name: str) -> Iterator[None]:
        """Notes a failure and carries on, so that one trial cannot cost the rest."""
        key = f"{label}: {name}"
        self._results.problems.pop(key, None)
        try:
            yield
        except (TrialError, OSError) as error:
            self._results.problems[key] = str(error)
            self._say(f"{key}: PROBLEM: {error}")
        self._results.save(self._results_file)

    def _say(self, text: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self._began), 60)
        print(f"[{minutes:2}:{seconds:02}] {text}", file=sys.stderr, flush=True)
