"""Transactions that go on while a test does something to the cluster."""

import itertools
import struct
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

from api import Api
from broker import PATIENCE, eventually
from remoting import COMMIT, Consumer, Producer

CUT_OFF = (ConnectionError, struct.error)  # The second is an end of the stream where a frame should be.


class Traffic:
    """Commits one transaction after another, for the group `billing`. Any refusal fails the test.

    So does a lost connection, if one node is given. With more, the request is repeated at the next of them.
    """

    def __init__(self, cluster, *nodes):
        self._cluster = cluster
        self.committed = []
        self.reconnections = 0
        self._nodes = itertools.cycle(nodes)
        self._may_reconnect = len(nodes) > 1
        self._producer = None
        self._stopping = False
        Api(cluster.leader()).call("PUT", "/topics/orders", {"queues": 1})
        Consumer(nodes[0]).close()  # Now retention owes the group every order.

    def __enter__(self):
        self._pool = ThreadPoolExecutor(1)
        self._work = self._pool.submit(self._run)
        self.advance()
        return self

    def __exit__(self, *failure):
        with self._pool:
            try:
                if not any(failure):
                    self.advance()
            finally:
                self._stopping = True
        self._work.result()
        self._producer.close()

    def advance(self):
        """Waits for ten more commits."""
        goal = len(self.committed) + 10
        eventually(lambda: len(self.committed) >= goal or (self._work.done() and self._work.result()))

    def check(self):
        """Each commit has arrived once and in order, and no repeated request has left a transaction behind."""
        node = self._cluster.leader()
        assert Consumer(node).bodies() == self.committed
        assert Api(node).ids("/transactions", state="open", topic="orders") == []

    def _run(self):
        while not self._stopping:
            body = b"order %d" % len(self.committed)
            half = self._request(Producer.prepare, body=body, UNIQ_KEY=uuid.uuid4().hex.upper())
            assert self._request(Producer.end, half, COMMIT) == 0
            self.committed.append(body)
            time.sleep(0.001)

    def _request(self, method, *arguments, **options):
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                self._producer = self._producer or Producer(next(self._nodes))
                return method(self._producer, *arguments, **options)
            except CUT_OFF:
                if not self._may_reconnect or time.monotonic() > deadline:
                    raise
                self._producer = None
                self.reconnections += 1
                time.sleep(0.01)
