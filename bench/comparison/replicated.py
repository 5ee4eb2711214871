"""RocketMQ with a SYNC_MASTER and two slaves, all with SYNC_FLUSH."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from .broker import is_listening, wait_until
from .process import Server
from .rocketmq import RocketMq
from .rows import REPLICATED
from .session import Options, Session
from .settings import MIB, Settings, TrialError

_SLAVES = (1, 2)
_PATIENCE = 60


def _has_booted(broker: Server) -> bool:
    if not broker.is_running():
        raise TrialError(f"a broker has exited: {broker.last_words()}")
    return "boot success" in broker.output()


def _read(path: Path, begin: int, end: int) -> bytes:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return os.pread(file.fileno(), end - begin, begin)
    return b""


def _written(path: Path) -> int:
    """RocketMQ makes its log files ahead of time, and sparse."""
    with path.open("rb") as file:
        return os.lseek(file.fileno(), 0, os.SEEK_HOLE) if any(file.read(8)) else 0


class ReplicatedRocketMq(RocketMq):
    def __init__(self, settings: Settings, version: str) -> None:
        super().__init__(settings, version, REPLICATED)
        self._slaves: list[Server] = []
        self.further_settings = {
            "brokerRole": "SYNC_MASTER",
            "haListenPort": settings.broker_port + 1,
            # Version 4 always waits for one slave. Without these two, version 5 would wait for none.
            "totalReplicas": 3,
            "inSyncReplicas": 2,
            # Each commit holds a thread until it is synced and copied, and the default is a dozen on two cores.
            "endTransactionThreadPoolNums": 64,
        }

    def launch(self) -> None:
        """Returns once all three have booted."""
        super().launch()
        # A slave that registers before its master waits half a minute to learn of it.
        if not wait_until(partial(_has_booted, self.server), _PATIENCE):
            raise TrialError(f"the master did not start: {self.server.last_words()}")
        for number in _SLAVES:
            port = self.settings.broker_port + 4 * number
            if is_listening(port):
                raise TrialError(f"port {port} is taken; choose other ports with --port")
            role: dict[str, object] = {"brokerRole": "SLAVE", "brokerId": number}
            self._slaves.append(
                self._spawn_beside(f"slave-{number}", role | {"listenPort": port, "haListenPort": port + 1})
            )
        for slave in self._slaves:
            if not wait_until(partial(_has_booted, slave), _PATIENCE):
                raise TrialError(f"a slave did not start: {slave.last_words()}")

    def kill(self) -> None:
        while self._slaves:
            self._slaves.pop().kill()
        super().kill()

    def audit(self) -> None:
        self._check_copies()
        self._check_waits_for_slaves()

    def _check_copies(self) -> None:
        """The last mebibyte of the master's log must turn up in the same place of each slave's."""

        def are_equal() -> bool:
            newest = max(path for path in self._log_files() if _written(path))
            end = _written(newest)
            copies = [newest, *(self.folder / f"slave-{number}/commitlog" / newest.name for number in _SLAVES)]
            return len({_read(path, max(end - MIB, 0), end) for path in copies}) == 1

        if not wait_until(are_equal, _PATIENCE):
            raise TrialError("a slave does not have the master's log")

    def _check_waits_for_slaves(self) -> None:
        """Leaves the slaves paused."""
        send: Options = {"first_send": True, "topic": "first", "patience": 2}
        Session(self).run(send)
        for slave in self._slaves:
            slave.pause()
        try:
            Session(self).run(send)
        except TrialError:
            return
        raise TrialError("the master accepted a send while both slaves were paused")
