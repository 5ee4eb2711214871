"""The work of tests/drills/power-loss: `power_loss.py FOLDER CUTS`, where the folder holds an empty `0.img`.

A copy of a mounted image has what reached the device, and nothing that the file system still held in memory.
"""

import itertools
import os
import random
import shutil
import signal
import struct
import subprocess
import sys
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from broker import PATIENCE, Broker, eventually
from remoting import COMMIT, ROLLBACK, Consumer, Producer, Sent

PRODUCERS = 4
# Segments expire after a tenth of a second, so that some cuts meet retention or a checkpoint.
SETTINGS = {"fileReservedTime": "0.00003", "httpPort": 0, "grpcPort": 0}


class BrokenPromiseError(Exception):
    pass


@dataclass
class Transaction:
    half: Sent
    verdict: int
    sent: bool = False  # The verdict, that is.


class Ledger:
    """What the clients were told."""

    def __init__(self):
        self.numbers = itertools.count()
        self.open = {}  # By number: the half is acknowledged, and no verdict is.
        self.just_decided = []
        self.commits_sent = set()
        self.owed = set()  # Acknowledged as committed, or seen by a consumer.
        self.ids = defaultdict(set)
        self.audited = set()
        self.acknowledged = 0

    def decide(self, producer, number):
        transaction = self.open[number]
        if transaction.verdict == COMMIT:
            self.commits_sent.add(number)
        repeated, transaction.sent = transaction.sent, True
        # A repeat may find that the first arrived, and that the transaction has expired since.
        if producer.end(transaction.half, transaction.verdict) != 0 and not repeated:
            raise BrokenPromiseError(f"the acknowledged half of transaction {number} is lost")
        if transaction.verdict == COMMIT:
            self.owed.add(number)
        self.just_decided.append(self.open.pop(number))

    def receive(self, consumer):
        numbers = set()
        for message in consumer.consume():
            number = int(message.body.split(b".")[0])
            self.ids[number].add(message.position)
            if message.body != body_of(number) or number not in self.commits_sent:
                raise BrokenPromiseError(f"transaction {number} was delivered altered, or without a commit")
            if len(self.ids[number]) > 1:
                raise BrokenPromiseError(f"transaction {number} is in its queue twice")
            numbers.add(number)
        self.owed |= numbers
        return numbers

    def audit(self, producer, auditor, chance):
        """First what must be there unprompted, then that no verdict can change or take effect twice."""
        self.expect_all_delivered(auditor)
        for transaction in self.just_decided:
            if transaction.verdict == COMMIT:
                producer.end(transaction.half, COMMIT)
            elif producer.end(transaction.half, COMMIT) == 0:
                raise BrokenPromiseError(f"the acknowledged rollback of {transaction.half.id} is lost")
        self.just_decided.clear()
        for number in [number for number, each in self.open.items() if each.sent or chance.random() < 0.5]:
            self.decide(producer, number)
        self.expect_all_delivered(auditor)

    def expect_all_delivered(self, auditor):
        self.audited |= self.receive(auditor)
        if lost := self.owed - self.audited:
            raise BrokenPromiseError(f"{len(lost)} acknowledged commits are lost, such as transaction {min(lost)}")


def body_of(number):
    return (b"%d." % number).ljust(20 + number * 7919 % 8000, b"x")


def produce(producer, ledger, chance, progress):
    with suppress(OSError, struct.error):  # That is how the cut looks from here.
        while True:
            number = next(ledger.numbers)
            half = producer.prepare(body=body_of(number), key=str(number))
            ledger.open[number] = Transaction(half, ROLLBACK if chance.random() < 0.3 else COMMIT)
            if chance.random() < 0.95:
                ledger.decide(producer, number)
            progress.release()


def consume(consumer, ledger, stopped):
    with suppress(OSError, struct.error):
        while not stopped.wait(0.02):
            ledger.receive(consumer)


@contextmanager
def mounted(image, point):
    # The journal is committed only when someone syncs.
    subprocess.run(["mount", "-o", "loop,commit=3600", image, point], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", point], check=True)


def copy_at_one_moment(image, point, copy):
    device = point.stat().st_dev
    statistics = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat")

    def copied_undisturbed():
        before = statistics.read_text().split()
        shutil.copyfile(image, copy)
        after = statistics.read_text().split()
        writes, in_flight = 4, 8
        return before[writes] == after[writes] and before[in_flight] == after[in_flight] == "0"

    eventually(copied_undisturbed)


def load_until_cut(broker, ledger, chance, cut):
    progress, stopped = threading.Semaphore(0), threading.Event()
    with ExitStack() as connections, ThreadPoolExecutor(PRODUCERS + 1) as threads:
        try:
            live = connections.enter_context(closing(Consumer(broker, "live")))
            jobs = [threads.submit(consume, live, ledger, stopped)]
            for _ in range(PRODUCERS):
                producer = connections.enter_context(closing(Producer(broker)))
                jobs.append(threads.submit(produce, producer, ledger, random.Random(chance.random()), progress))
            count = chance.randrange(5, chance.choice([20, 40, 200]))
            reached = all(progress.acquire(timeout=PATIENCE) for _ in range(count))
            broker.process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, broker.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            cut()
        finally:
            stopped.set()
            broker.kill()
        for job in jobs:
            job.result()
    assert reached, "the load stopped"
    assert broker.process.returncode == -signal.SIGKILL, "the broker had died by itself"
    ledger.acknowledged += count


def drill(work, cuts, flush):
    """Each life starts from the copy that ended the last. Returns the ledger, the log and its oldest segment."""
    chance, ledger = random.Random(1), Ledger()
    home, point = work / flush, work / "disk"
    image, copy = home / "disk.img", home / "copy.img"
    home.mkdir()
    (home / "data").symlink_to(point)
    shutil.copyfile(work / "0.img", image)
    life = 0
    while True:
        with mounted(image, point):
            broker = Broker(home, **SETTINGS, flushDiskType=flush)
            try:
                with closing(Producer(broker)) as producer:
                    if life == 0:
                        producer.end(producer.prepare(), ROLLBACK)  # Creates the topic.
                    with closing(Consumer(broker, "audit")) as auditor:
                        ledger.audit(producer, auditor, chance)
                if life == cuts:
                    return ledger, broker.log(), min(broker.data.glob("log/*.log"))
                load_until_cut(broker, ledger, chance, lambda: copy_at_one_moment(image, point, copy))
            except BrokenPromiseError as broken:
                raise BrokenPromiseError(f"after cut {life}, {broken}") from None
            except Exception:
                print(broker.log()[-3000:], file=sys.stderr)
                raise
            finally:
                broker.kill()
        copy.replace(image)
        life += 1


def main(work, cuts):
    ledger, log, oldest = drill(work, cuts, "SYNC_FLUSH")
    print(
        f"power-loss: {cuts} cuts under {ledger.acknowledged} transactions or more: {len(ledger.audited)} commits"
        f" delivered once, none lost, no rollback delivered; {log.count('unfinished write')} torn tails were cut,"
        f" and retention deleted {int(oldest.stem) >> 20} MiB"
    )
    try:
        drill(work, 30, "ASYNC_FLUSH")
    except BrokenPromiseError as broken:
        print(f"power-loss: with ASYNC_FLUSH the drill fails, as it should: {broken}")
    else:
        sys.exit("power-loss: ASYNC_FLUSH lost nothing in 30 cuts, so this drill proves nothing here")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
