"""The commands that an operator gives a single broker."""

import csv
import json
import shutil
from contextlib import closing

from broker import eventually
from claims import long, runs
from remoting import COMMIT, UNKNOWN, Consumer, Producer


def state_of(shell, half):
    return shell.json(f"escrow txn show {half.id}")[0]["transaction"]["state"]


def park(shell, producer, count):
    halves = [producer.prepare(checked=True) for _ in range(count)]
    eventually(lambda: shell.json("escrow status")["parked"] == count)
    return halves


def make_dead_letters(producer, consumer, count):
    for number in range(count):
        producer.send(body=b"order %d" % number)
    consumer.reject_all()


def assert_shown(shell, block):
    output = shell("\n".join(block.commands()))
    assert block.shows(output), f"{block} differs from:\n{output}"


@runs("docs/operating.md", story="$ escrow txn show")
def test_the_story_of_a_transaction(shell, broker, story):
    broker.kill()
    broker.settings |= {"transactionCheckInterval": 30_000, "transactionCheckMax": 15}
    broker.start()
    shell("escrow topic create orders --queues 1")
    with closing(Producer(broker, client_id="checkout-1")) as producer, closing(Consumer(broker)) as consumer:
        half = producer.prepare(key="order-1234", checked=True)
        for answer in (UNKNOWN, COMMIT):
            producer.await_check()
            producer.end(half, answer, from_check=True)
        assert consumer.bodies() == [b"paid"]
    assert_shown(shell, story)


@runs("docs/operating.md", block="txn recheck")
def test_settling_parked_transactions(shell, producer, block):
    halves = park(shell, producer, 3)
    producer.close()  # So that nobody is asked, and the last is not parked again.
    output = shell(block.filled("ID", (half.id for half in halves)))
    assert halves[2].id in output
    assert [state_of(shell, half) for half in halves] == ["committed", "rolledBack", "pending"]


@runs("docs/operating.md", block="dlq export")
def test_dead_letters(shell, producer, consumer, block):
    make_dead_letters(producer, consumer, 2)
    first = shell.json("escrow dlq list")[-1]["id"]
    assert first in shell(block.filled("ID", [first]))
    with (shell.folder / "billing.csv").open() as file:
        assert [row["body"] for row in csv.DictReader(file)] == ["order 0", "order 1"]
    assert eventually(consumer.bodies) == [b"order 1"]


@runs("docs/operating.md", block="group reset")
def test_giving_up_a_backlog(shell, broker, producer, block):
    producer.send()
    Consumer(broker, "reports").close()
    assert shell.json("escrow status")["lag"] == 1
    for command in block.commands():
        shell(command)
        assert shell.json("escrow status")["lag"] == 0
    assert shell.json("escrow group list") == []


@runs("docs/operating.md", block="curl")
def test_the_api(shell, producer, block):
    half = producer.prepare(key="order-1234")
    assert f'"id":"{half.id}"' in shell(block.filled("ID", [half.id]))
    assert state_of(shell, half) == "committed"


@runs("docs/command-line.md", block="ids.txt")
def test_ways_to_choose(shell, producer, consumer, block):
    make_dead_letters(producer, consumer, 1)
    parked = park(shell, producer, 1)
    first, second, listed, untouched = (producer.prepare() for _ in range(4))
    shell.write("ids.txt", f"{listed.id}\n")
    shell(block.filled("ID", [first.id, second.id]))
    assert {state_of(shell, half) for half in [first, second, listed, *parked]} == {"committed"}
    assert state_of(shell, untouched) == "pending"
    assert shell.json("escrow dlq list") == []


@runs("docs/grpc.md", block="group create")
def test_an_ordered_group(shell, broker, block):
    shell(block.text)
    assert shell.json("escrow group show shipping")["group"]["ordered"] is True


@runs("docs/backup-and-repair.md", backup="store backup", restore="escrow serve")
def test_backup_and_restore(shell, packaged_folder, broker, backup, restore):
    shell("escrow send orders before")
    shell(backup.text)
    shell("escrow send orders after")
    broker.stop()
    shell.serve(restore.text)
    assert [message["content"]["body"] for message in shell.json("escrow message list --topic orders")] == ["before"]


@runs("docs/backup-and-repair.md", repair="store repair")
def test_repairing_a_lost_verdict(shell, packaged_folder, broker, producer, repair):
    for _ in range(4):
        producer.send()
    producer.end(producer.prepare(), COMMIT)
    producer.send()
    broker.kill()
    shutil.rmtree(broker.data / "index")
    records = map(json.loads, shell("escrow store dump /var/lib/escrow --json").splitlines())
    [commit] = (record for record in records if "bodyAt" in record)
    with min(broker.data.glob("log/*.log")).open("r+b") as segment:
        segment.seek(commit["position"] + 9)
        segment.write(b"????")
    assert_shown(shell, repair)


@long
@runs("docs/performance.md", block="escrow bench --namesrv")
def test_the_load_generator(shell, block):
    shell.serve("escrow serve")
    shell(block.text)
    assert shell.json("escrow status")["totals"]["delivered"] > 0
