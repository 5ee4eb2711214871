"""The unmodified services of examples/spring-shop, and the means to catch their transactions at a bad moment."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from broker import eventually
from machine import PATIENCE

OLD, NEW = "old", "new"
NAME_SERVERS = {OLD: "127.0.0.1:9876", NEW: "127.0.0.1:9877"}
PORTS = {OLD: 8090, NEW: 8091}
ACCOUNT = ("access-key=shop-services", "secret-key=shop-secret")
STOCK = 1000

# While the gate is shut, an order of 7 waits inside its COMMIT, which outlives its sender. One of 11 waits before that.
COMMITS, ABORTS = 7, 11
GATE = f"""
CREATE FUNCTION pass_gate() RETURNS trigger LANGUAGE plpgsql
  AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
CREATE CONSTRAINT TRIGGER in_commit AFTER INSERT ON orders INITIALLY DEFERRED
  FOR EACH ROW WHEN (NEW.quantity = {COMMITS}) EXECUTE FUNCTION pass_gate();
CREATE TRIGGER before_commit AFTER INSERT ON orders
  FOR EACH ROW WHEN (NEW.quantity = {ABORTS}) EXECUTE FUNCTION pass_gate();
"""


def psql(database):
    return ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", f"{os.environ['POSTGRESQL_URL']}/{database}"]


def sql(database, statement):
    return subprocess.check_output([*psql(database), "-c", statement], text=True, timeout=PATIENCE).splitlines()


def start(machine, side, service):
    keys = [f"--rocketmq.{role}.{key}" for role in ("producer", "consumer") for key in ACCOUNT]
    main = f"shop.{service}.{service.title()}Service"
    machine.start(
        f"{side}-{service}",
        [*machine.java, "-cp", os.environ["SHOP_CLASSPATH"], main, f"--server.port={PORTS[side]}", *keys],
        NAMESRV_ADDR=NAME_SERVERS[side],
        PGHOST="127.0.0.1",
        PGPORT=os.environ["POSTGRESQL_URL"].rpartition(":")[2],
        PGUSER="escrow",
    )


def await_start(machine, side, service):
    machine.await_line(f"{side}-{service}", f"Started {service.title()}Service")


def post(side, item, quantity):
    with closing(HTTPConnection("127.0.0.1", PORTS[side], timeout=PATIENCE)) as service:
        service.request("POST", f"/orders?item={item}&quantity={quantity}")
        response = service.getresponse()
        return response.status, json.load(response)


def order(side, item="teapot", quantity=1):
    """Returns its id."""
    status, answer = post(side, item, quantity)
    assert status == 200, answer
    return answer["id"]


@contextmanager
def shut_gate():
    """Yields a function that places an order with the old service, and returns once it waits at the gate."""

    def locks(granted):
        [count] = sql("orders", f"SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted = {granted}")
        return int(count)

    def hold(quantity):
        waiting = locks(False)
        customers.submit(post, OLD, "teapot", quantity)
        eventually(lambda: locks(False) > waiting, PATIENCE)

    sql("orders", GATE)
    with ThreadPoolExecutor(16) as customers, subprocess.Popen(psql("orders"), stdin=subprocess.PIPE) as keeper:
        keeper.stdin.write(b"DO 'BEGIN PERFORM pg_advisory_lock(1); END';\n")
        keeper.stdin.flush()
        eventually(lambda: locks(True))
        yield hold
    eventually(lambda: locks(True) + locks(False) == 0)


def supply(item):
    sql("stock", f"INSERT INTO stock VALUES ('{item}', {STOCK}) ON CONFLICT (item) DO UPDATE SET available = {STOCK}")


def stored():
    return set(sql("orders", "SELECT id FROM orders"))


def deducted():
    return set(sql("stock", "SELECT message_key FROM escrow_inbox"))


def audit():
    """Exactly the stored orders have been deducted, each of them once."""
    eventually(lambda: stored() <= deducted(), PATIENCE)
    assert deducted() == stored()
    ordered = sql("orders", "SELECT item, sum(quantity) FROM orders GROUP BY item ORDER BY item")
    assert sql("stock", f"SELECT item, {STOCK} - available FROM stock ORDER BY item") == ordered
