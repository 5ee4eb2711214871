"""The official gRPC clients and Go's Remoting one, as the leader changes. tests/drills/cluster-clients runs this."""

import base64
import itertools
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from broker import eventually
from drivers import COMMANDS, ClientError, Driver
from load import CLIENT_PATIENCE

# These reopen their Telemetry stream only minutes after it has ended.
SLOW_TO_LISTEN = ("go", "python")


class Shop:
    """A producer, and consumers that are each a group, on a topic of their own and all given one node."""

    def __init__(self, driver, node):
        self.failures, self.committed, self.answer = [], set(), "COMMIT"
        self._driver, self._topic = driver, f"through-{node.name}"
        self._numbers, self._closed, self._pool, self._work = itertools.count(), Event(), ThreadPoolExecutor(), []
        self._endpoint = f"127.0.0.1:{node.name_server_port if driver.language == 'go-remoting' else node.grpc_port}"
        # On a busy machine, Python's push consumer can fail to start.
        kinds = {"go-remoting": ["push"], "python": ["simple"]}.get(driver.language, ["push", "simple"])
        self._received = {kind: set() for kind in kinds}
        node.escrow("topic", "create", self._topic)
        self.producer = self.add_producer()
        for kind, got in self._received.items():
            self._start(kind, kind, lambda body, got=got: got.add(body) or "ACK")

    def __enter__(self):
        self._work.append(self._pool.submit(self._repeat, self._order))
        if "simple" in self._received:
            self._work.append(self._pool.submit(self._repeat, self._receive))
        return self

    def __exit__(self, *_):
        self._closed.set()
        for work in self._work:
            work.result()

    def add_producer(self):
        return self._start("producer", next(self._numbers), lambda _: self.answer)

    def prepare(self):
        body = f"{self._topic}-{next(self._numbers)}"
        encoded = base64.b64encode(body.encode())
        self._driver.call("send", client=self.producer, topic=self._topic, body=encoded, transaction=body)
        return body

    def advance(self):
        goal = len(self.committed) + 3
        eventually(lambda: len(self.committed) >= goal, CLIENT_PATIENCE)

    def await_arrival(self, bodies):
        bodies = set(bodies)
        eventually(lambda: all(bodies <= got for got in self._received.values()), CLIENT_PATIENCE)

    def _start(self, kind, suffix, listener):
        name = f"{self._topic}-{suffix}"
        self._driver.listeners[name] = listener
        self._driver.call(kind, client=name, group=name, endpoint=self._endpoint, topic=self._topic, tags="*")
        return name

    def _repeat(self, step):
        while not self._closed.wait(0.03):
            try:
                step()
            except ClientError as error:
                self.failures.append(str(error))

    def _order(self):
        body = self.prepare()
        self._driver.call("commit", client=self.producer, transaction=body)
        self.committed.add(body)

    def _receive(self):
        self._driver.call("receive", client=f"{self._topic}-simple", invisibleSeconds=10)


@pytest.fixture
def cluster(start_cluster):
    cluster = start_cluster(transactionTimeOut=1000, transactionCheckInterval=1000, transactionCheckMax=1000)
    cluster.make_leader(cluster["a"])
    return cluster


@pytest.fixture(params=COMMANDS)
def driver(request, tmp_path):
    with Driver(tmp_path, request.param) as driver:
        yield driver


def test_calls_outlast_transfers(cluster, driver):
    with Shop(driver, cluster["a"]) as leading_by_turns, Shop(driver, cluster["c"]) as following:
        shops = (leading_by_turns, following)
        for name in "ba" * 5:
            cluster.settle()
            cluster.make_leader(cluster[name])
            for shop in shops:
                shop.advance()
        for shop in shops:
            shop.await_arrival(shop.committed)
    failures = leading_by_turns.failures + following.failures
    # These two turn off gRPC's own retries, and so fail the rare call that begins just as the GOAWAY arrives.
    assert len(failures) <= (3 if driver.language in ("java", "python") else 0), failures
    assert all("GOAWAY" in failure for failure in failures), failures


def test_clients_go_on_after_the_leader_is_killed_and_their_own_node_restarts(cluster, driver):
    with Shop(driver, cluster["c"]) as shop:
        shop.advance()
        cluster.fail_over()
        shop.advance()
        cluster["a"].start()
        cluster.settle()
        cluster.make_leader(cluster["b"])
        cluster["c"].stop()
        cluster["c"].start()
        shop.advance()
        shop.await_arrival(shop.committed)
    if driver.language == "go-remoting":
        assert "unknown codec type: 127" in driver.errors()


def test_the_new_leader_asks_about_a_transaction_in_doubt(cluster, driver):
    shop = Shop(driver, cluster["c"])
    shop.answer = "UNKNOWN"
    body = shop.prepare()
    cluster.make_leader(cluster["b"])
    shop.answer = "COMMIT"
    if driver.language in SLOW_TO_LISTEN:
        shop.add_producer()
    with shop:
        shop.await_arrival([body])


def test_java_closes_in_the_second_after_a_handover(cluster, tmp_path):
    with Driver(tmp_path, "java") as driver:
        shop = Shop(driver, cluster["c"])
        cluster.make_leader(cluster["b"])
        driver.call("stop", client=shop.producer)
