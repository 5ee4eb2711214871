import ctypes
import os
import subprocess
from contextlib import closing

import pytest

pytest.register_assert_rewrite("shell")

from broker import Broker  # noqa: E402
from remoting import Consumer, Producer  # noqa: E402
from shell import Shell  # noqa: E402

CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000


def run(command):
    subprocess.run(command, shell=True, check=True)


@pytest.fixture
def shell(tmp_path):
    """In a new network, where the default ports are free and the pages' addresses 10.0.0.x are local."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNS | CLONE_NEWNET) != 0:
        pytest.fail(f"no namespaces ({os.strerror(ctypes.get_errno())}): use tests/drills/docs")
    run("mount --make-rprivate / && ip link set lo up && ip address add 10.0.0.1/24 dev lo")
    with closing(Shell(tmp_path)) as shell:
        yield shell


@pytest.fixture
def packaged_folder(shell, tmp_path):
    """Makes /var/lib/escrow, for this test alone, the data folder of `broker`."""
    for name in ("data", "upper", "work"):
        (tmp_path / name).mkdir()
    layers = f"lowerdir=/var/lib,upperdir={tmp_path}/upper,workdir={tmp_path}/work"
    run(f"mount --no-mtab --types overlay --options {layers} overlay /var/lib")
    run(f"mkdir -p /var/lib/escrow && mount --no-mtab --bind {tmp_path}/data /var/lib/escrow")
    yield
    run("umount --no-mtab --lazy /var/lib")


@pytest.fixture
def broker(shell, tmp_path):
    """On the default ports. It asks about a transaction twice within a moment, and then parks it."""
    broker = Broker(tmp_path, namesrvPort=9876, listenPort=10911, httpPort=9880, grpcPort=8081)
    yield broker
    broker.kill()


@pytest.fixture
def producer(broker):
    with closing(Producer(broker, client_id="checkout-1")) as producer:
        yield producer


@pytest.fixture
def consumer(shell, broker):
    """Of the topic `orders`, in the group `billing`."""
    shell("escrow topic create orders --queues 1")
    with closing(Consumer(broker)) as consumer:
        yield consumer
