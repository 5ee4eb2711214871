"""Keeps a broker busy with every kind of work under a short retention, and checks that nothing in it grows."""

import argparse
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from broker import BINARY, Broker
from remoting import COMMIT, PULL, ROLLBACK, Consumer, Producer

MIB = 2**20
ROUND_SECONDS = 10
# Each measure may end this far above where it began: a share, plus an amount.
TOLERANCES = {"memory MiB": (0.05, 1), "descriptors": (0, 4), "disk MiB": (0.1, 2)}
LOADS = {
    "transactions": ["--rollback=0.1"],
    "timers": ["--plain", "--timer=0.5", "--timer-spread=1"],
    "ordered": ["--orderly"],
    "retries": ["--retries=2"],
}


def begin_and_end(samples):
    """The medians of the second and of the last fifth. In the first, caches fill."""
    fifth = len(samples) // 5
    return statistics.median(samples[fifth : 2 * fifth]), statistics.median(samples[-fifth:])


def is_flat(name, samples):
    share, amount = TOLERANCES[name]
    begin, end = begin_and_end(samples)
    return end <= begin * (1 + share) + amount


def measure(broker):
    disk = 0
    for path in broker.data.rglob("*"):
        with suppress(FileNotFoundError):
            disk += path.stat().st_blocks * 512
    return {"memory MiB": broker.memory() / MIB, "descriptors": broker.descriptors(), "disk MiB": disk / MIB}


def visit(broker, number):
    """Clients with new ids. The producer leaves without a verdict, and the consumer with a pull parked."""
    with closing(Consumer(broker, client_id=f"consumer-{number}")) as consumer:
        with closing(Producer(broker, client_id=f"sender-{number}")) as sender:
            half = sender.prepare(key=f"order-{number}", checked=True)
        with closing(Producer(broker, client_id=f"checker-{number}")) as checker:
            checker.await_check()
            assert checker.end(half, COMMIT if number % 4 else ROLLBACK, from_check=number % 4 != 0) == 0
        assert len(consumer.consume()) == (1 if number % 4 else 0)
        idle = {"consumerGroup": consumer.group, "topic": "orders", "queueId": 1, "queueOffset": 0, "maxMsgNums": 1}
        consumer.request(PULL, idle | {"sysFlag": 2, "suspendTimeoutMillis": 60_000, "subVersion": 1})


def soak(broker, minutes, rate):
    with closing(Producer(broker)) as producer, closing(Consumer(broker)) as consumer:
        producer.send()
        consumer.consume()
    samples = []
    visitors = itertools.count(1)
    end = time.monotonic() + minutes * 60
    while time.monotonic() < end:
        for topic, options in LOADS.items():
            command = [BINARY, "bench", f"--namesrv=127.0.0.1:{broker.name_server_port}", f"--topic={topic}", *options]
            command += [f"--rate={rate}", f"--count={rate * ROUND_SECONDS}", "--body=256", "--patience=60"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as load:
                while load.poll() is None:
                    visit(broker, next(visitors))
                    time.sleep(0.1)
                assert load.returncode == 0, load.stdout.read()
        samples.append(measure(broker))
        print(", ".join(f"{name} {value:.1f}" for name, value in samples[-1].items()), flush=True)
    messages = len(samples) * len(LOADS) * rate * ROUND_SECONDS
    deleted = int(min(broker.data.glob("log/*.log")).stem) // MIB
    print(f"{messages:,} messages, {next(visitors) - 1:,} lost verdicts, {deleted:,} MiB of log deleted")
    return samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="at least 4")
    parser.add_argument("--rate", type=int, default=2000, help="messages a second")
    parser.add_argument("--retention", default="0.005", help="hours; with 72 the check of the disk must fail")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        settings = {"transactionCheckMax": 1000, "mappedFileSizeCommitLog": "2MiB", "messageDelayLevel": "200ms"}
        broker = Broker(Path(folder), fileReservedTime=given.retention, **settings)
        try:
            samples = soak(broker, max(given.minutes, 4), given.rate)
            broker.stop()
        finally:
            broker.kill()
            print(broker.log()[-2000:], file=sys.stderr)
    flat = []
    for name in TOLERANCES:
        series = [sample[name] for sample in samples]
        flat.append(is_flat(name, series))
        print("{}: {:.1f} to {:.1f}, {}".format(name, *begin_and_end(series), "flat" if flat[-1] else "GROWING"))
    return 0 if all(flat) else 1


if __name__ == "__main__":
    sys.exit(main())
