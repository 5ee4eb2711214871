"""Follows docs/migrating.md. It uses fixed ports, so only tests/drills/migration runs it, in a network of its own."""

import json
import re
import signal
import time
from contextlib import closing

import shop
from broker import eventually
from machine import PATIENCE, Machine, Page
from shop import ABORTS, COMMITS, NEW, OLD

BEGAN = time.monotonic()
DELIVERIES = 17  # The last of them comes after the long delay level.


def say(text):
    print(f"{time.monotonic() - BEGAN:4.0f} s  {text}", flush=True)


def start_side(machine, side):
    for service in ("stock", "order"):
        shop.start(machine, side, service)
    for service in ("stock", "order"):
        shop.await_start(machine, side, service)


def await_failures(machine, order, count):
    failure = f"IllegalStateException: Not enough in stock for OrderPlaced[id={order}"
    eventually(lambda: machine.log("old-stock").count(failure) >= count, PATIENCE)


def set_up_rocketmq(machine):
    machine.start_rocketmq()
    machine.shell("mqadmin updateTopic -b 127.0.0.1:10911 -t orders -r 6 -w 6")
    machine.shell("mqadmin updateSubGroup -b 127.0.0.1:10911 -g stock-service")
    start_side(machine, OLD)
    shop.supply("teapot")


def set_up_escrow(machine, page):
    assert "The settings are valid." in page.run("escrow config")
    machine.start("escrow", ["bash", "-c", page.script("escrow serve")])
    machine.await_line("escrow", "Ready")
    created = page.run("exportMetadata")
    assert re.findall(r"^(Topic|Queues|Group) +(\S+)$", created, re.MULTILINE) == [
        ("Topic", "orders"),
        ("Queues", "6"),
        ("Group", "stock-service"),
    ]
    page.run("group reset")


def left_on_rocketmq(page):
    left = {name: int(count) for name, count in map(str.split, page.run("brokerConsumeStats").splitlines())}
    say(f"RocketMQ: {left}")
    return left


def await_drained(page):
    rounds = [None]

    def drained():
        rounds.append(left := left_on_rocketmq(page))
        return left == rounds[-2] and left["halves"] == left["backlog"] == left["delayed"] - left["released"] == 0

    eventually(drained, PATIENCE)


def has_given_up(machine):
    return "checked too many times" in machine.log("rocketmq")


def cut_over(machine, page):
    """Leaves RocketMQ with one transaction given up, four in doubt, a retry and a backlog, and with no producer."""
    start_side(machine, NEW)  # First, since its CREATE INDEX would wait for an order at the gate.
    with shop.shut_gate() as hold:
        hold(COMMITS)
        eventually(lambda: has_given_up(machine), PATIENCE)
        page.run("transactionCheckMax")
        assert "transactionCheckMax=10000" in (machine.home / "conf/broker.conf").read_text()
        for quantity in (COMMITS, ABORTS, COMMITS, ABORTS):
            hold(quantity)
        await_failures(machine, shop.order(OLD, "saucer"), DELIVERIES - 1)
        for _ in range(5):
            shop.order(NEW)
        machine.signal("old-stock", signal.SIGSTOP)
        for _ in range(5):
            shop.order(OLD)
        machine.kill("old-order")


def drain(machine, page):
    page.run("rejectTransactionMessage -v true")
    left = left_on_rocketmq(page)
    assert left["halves"] >= 4, "the producers on Escrow cannot settle them"
    assert left["delayed"] > left["released"]
    assert left["backlog"] >= 5

    shop.supply("saucer")
    machine.signal("old-stock", signal.SIGCONT)
    shop.start(machine, OLD, "order")
    shop.await_start(machine, OLD, "order")
    await_drained(page)
    assert shop.post(OLD, "teapot", 1)[0] == 500, "a forgotten producer is refused"


def carry_over_what_stays(page, dead):
    printed = re.findall(r"\b(?:REAL|RETRY)_TOPIC=orders\b.* BODY: (.*)", page.run("printMsg"))
    bodies = {json.loads(body)["id"]: body for body in printed}
    missing = shop.stored() - shop.deducted()
    assert dead in missing and len(missing) == 2, "only it and the transaction that RocketMQ gave up on"
    assert missing <= bodies.keys()
    shop.supply("kettle")
    for body in bodies.values():
        page.run("escrow send", body=body)


def go_back(page):
    page.run("rejectTransactionMessage -v false")
    for side in (NEW, OLD) * 5:
        shop.order(side)
    eventually(lambda: [line.split()[-1] for line in page.run("escrow status").splitlines()] == ["0"] * 6, PATIENCE)


def test_each_committed_order_takes_effect_once(tmp_path):
    with closing(Machine(tmp_path)) as machine:
        page = Page(machine)
        set_up_rocketmq(machine)
        for _ in range(10):
            shop.order(OLD)
        dead = shop.order(OLD, "kettle")
        say("The shop runs on RocketMQ")

        set_up_escrow(machine, page)
        cut_over(machine, page)
        say("New orders go to Escrow")
        drain(machine, page)
        carry_over_what_stays(page, dead)
        shop.audit()
        say(f"RocketMQ is drained, and {len(shop.stored())} orders have each been deducted once")

        go_back(page)
        shop.audit()
        quantities = shop.sql("orders", "SELECT quantity, count(*) FROM orders GROUP BY quantity ORDER BY quantity")
        assert quantities == ["1|32", f"{COMMITS}|3"]
        assert not page.unused
        say("Escrow is drained, and the shop runs on RocketMQ again")
