"""Clients that take more than their share of the broker's memory or descriptors."""

import resource
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest

import soak
from broker import BINARY, PATIENCE, eventually
from remoting import PULL, SEND, Consumer, Producer

MIB = 2**20
# The budget of all connections, the log's tail, and room for what the allocator has not yet given back.
MOST_MEMORY = 256 * MIB
# ThreadSanitizer takes several times the memory and the time, so it gets a smaller crowd.
SHADOW, CROWD = (8, 200) if b"libtsan" in BINARY.read_bytes() else (1, 1000)


@pytest.fixture
def connect(broker):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with ExitStack() as held:
        yield lambda: held.enter_context(socket.create_connection(("127.0.0.1", broker.port), PATIENCE))


def serves_others(broker, consumer, body=b"paid"):
    with closing(Producer(broker)) as producer:
        producer.send(body=body)
    return consumer.bodies() == [body]


def test_announced_size_reserves_no_memory(broker, consumer, connect):
    before = broker.memory("VmSize")
    for _ in range(500):
        connect().sendall(struct.pack(">I", 16 * MIB - 4) + b"\0")
    assert serves_others(broker, consumer)
    assert broker.memory("VmSize") - before < 1024 * MIB  # They announced 8,000.
    assert "connectionMemory" not in broker.log()


def test_oversized_frame_closes_the_connection_and_is_logged(broker, connect):
    client = connect()
    client.sendall(struct.pack(">I", 16 * MIB))
    assert client.recv(1) == b""
    assert f"over the limit of {16 * MIB}" in broker.log()


def test_thousands_that_never_finish_a_request_cost_a_bounded_amount(broker, consumer, connect):
    start = struct.pack(">I", 8 * MIB) + bytes(200_000)
    for _ in range(2 * CROWD):
        client = connect()
        client.setblocking(False)
        with suppress(BlockingIOError, ConnectionError):
            client.send(start)
    assert serves_others(broker, consumer)
    eventually(lambda: "connectionMemory=64MiB" in broker.log())
    # A large request may have to wait for the stuck ones to go, and be closed with them.
    assert eventually(lambda: sends(broker, bytes(4 * MIB)))
    assert broker.memory("VmHWM") < MOST_MEMORY * SHADOW


def sends(broker, body):
    with closing(Producer(broker)) as producer, suppress(ConnectionError, struct.error):
        return producer.send("large", body)


@pytest.mark.parametrize("from_disk", [False, True])
def test_thousands_that_never_read_cost_a_bounded_amount(broker, api, from_disk):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    api.call("PUT", "/topics/orders", {"queues": 2})
    assert sends(broker, bytes(MIB // 2))
    if from_disk:
        broker.stop()
        broker.start()
    pull = {"consumerGroup": "deaf", "topic": "large", "queueId": 0, "queueOffset": 0, "maxMsgNums": 1}
    with ExitStack() as held:
        consumer = held.enter_context(closing(Consumer(broker)))
        clients = [held.enter_context(closing(Producer(broker, "deaf"))) for _ in range(CROWD)]
        with broker.frozen():
            for client in clients * 4:
                client.request(PULL, pull | {"sysFlag": 4, "subscription": "*"})
        eventually(lambda: "connectionMemory=64MiB" in broker.log())
        assert serves_others(broker, consumer)
        for left in range(900, 100, -100):
            eventually(lambda left=left: broker.descriptors() < left)
        assert broker.memory("VmHWM") < MOST_MEMORY * SHADOW


def test_large_requests_at_once_take_turns_and_none_is_closed(start_broker):
    """Together they are twice the budget."""
    broker = start_broker(mappedFileSizeCommitLog="64MiB")
    load = ["--body=4000000", "--connections=32", "--in-flight=32", "--count=32", "--plain", "--produce-only"]
    subprocess.run([BINARY, "bench", f"--namesrv=127.0.0.1:{broker.name_server_port}", *load], check=True)


def test_connections_past_the_limit_are_closed_and_leave_descriptors_for_the_log(start_broker):
    broker = start_broker(launcher=["prlimit", "--nofile=256"])
    with ExitStack() as held:
        producer = held.enter_context(closing(Producer(broker)))
        address = ("127.0.0.1", broker.port)
        clients = [held.enter_context(socket.create_connection(address, PATIENCE)) for _ in range(300)]
        assert clients[-1].recv(1) == b""
        assert "the limit of 128 is reached" in broker.log()
        for _ in range(4):
            producer.send(body=bytes(MIB))
        broker.stop()


def test_broker_without_descriptors_waits_for_them_and_loses_nothing(broker, producer, consumer):
    usual = resource.prlimit(broker.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(broker.process.pid, resource.RLIMIT_NOFILE, (0, usual[1]))
    with ThreadPoolExecutor(1) as pool:
        latecomer = pool.submit(Producer, broker)
        eventually(lambda: "cannot accept a connection: Too many open files" in broker.log())
        for _ in range(3):
            producer.request(SEND, producer.send_fields("orders", {}), bytes(MIB))
        eventually(lambda: ".log: Too many open files; waiting" in broker.log())
        resource.prlimit(broker.process.pid, resource.RLIMIT_NOFILE, usual)
        assert [producer.reply()["code"] for _ in range(3)] == [0, 0, 0]
        latecomer.result().send()
    assert len(consumer.consume()) == 4

    # A stop writes a checkpoint.
    resource.prlimit(broker.process.pid, resource.RLIMIT_NOFILE, (0, usual[1]))
    broker.process.terminate()
    eventually(lambda: "checkpoint.new: Too many open files; waiting" in broker.log())
    resource.prlimit(broker.process.pid, resource.RLIMIT_NOFILE, usual)
    assert broker.process.wait(PATIENCE) == 0


@pytest.mark.parametrize("measure", soak.TOLERANCES)
def test_soak_tells_slow_growth_from_noise(measure):
    assert soak.is_flat(measure, [0, 20, 50] + [60, 58, 75, 61] * 10)
    assert not soak.is_flat(measure, [60 + minute / 2 for minute in range(45)])
