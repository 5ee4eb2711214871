import signal

import pytest

from api import Api
from broker import Broker
from command_line import CommandLine
from remoting import Consumer, Producer


def pytest_collection_modifyitems(items):
    """The tests of completeness look back on all the others."""
    items.sort(key=lambda item: item.path.name == "test_completeness.py")


@pytest.fixture
def start_broker(tmp_path_factory):
    started = []

    def start(**settings):
        started.append(Broker(tmp_path_factory.mktemp("broker"), **settings))
        return started[-1]

    yield start
    for broker in started:
        broker.kill()
    for broker in started:
        assert broker.process.returncode in (0, -signal.SIGKILL), broker.log()


@pytest.fixture
def broker(start_broker):
    return start_broker()


@pytest.fixture
def api(broker):
    return Api(broker)


@pytest.fixture
def escrow(broker):
    return CommandLine(broker.url)


@pytest.fixture
def producer(broker):
    return Producer(broker)


@pytest.fixture
def consumer(broker, api):
    """Of the topic `orders`, in the group `billing`."""
    api.call("PUT", "/topics/orders", {"queues": 2})
    return Consumer(broker)
