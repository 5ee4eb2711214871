"""What a newcomer gets wrong. Each message must name the cause, and the setting or option that cures it."""

import socket

import pytest

from broker import PATIENCE, eventually, free_ports

HTTP = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
GRPC = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
REMOTING = b'\0\0\0\x1b\0\0\0\x17{"code":105,"opaque":1}'


@pytest.mark.parametrize(
    ("dialled", "greeting", "wanted"),
    [("namesrvPort", HTTP, "httpPort"), ("namesrvPort", GRPC, "grpcPort"), ("grpcPort", REMOTING, "namesrvPort")],
    ids=["browser", "grpc", "remoting"],
)
def test_the_log_names_the_port_that_a_stray_client_needs(broker, dialled, greeting, wanted):
    with socket.create_connection(("127.0.0.1", broker.settings[dialled]), timeout=PATIENCE) as client:
        client.sendall(greeting)
        eventually(lambda: wanted in broker.log())


@pytest.mark.parametrize("key", ["namesrvPort", "httpPort"])
def test_a_taken_port_names_the_setting(broker, escrow, tmp_path, key):
    first = free_ports(5)
    ports = {"namesrvPort": first + 1, "listenPort": first + 2, "httpPort": first + 3, "grpcPort": first + 4}
    arguments = broker.arguments(**ports | {key: broker.settings[key]})
    arguments[arguments.index(broker.data)] = tmp_path
    said = escrow.error(*arguments, code=1)
    assert f":{broker.settings[key]}: Address already in use" in said
    assert key in said


def test_a_folder_in_use_names_its_holder_and_the_option(broker, escrow):
    said = escrow.error(*broker.arguments(), code=1)
    assert f"(pid {broker.process.pid}); stop that, or name another folder with --data-dir" in said


@pytest.mark.parametrize("command", ["config", "serve"])
def test_the_store_of_rocketmq_is_refused_untouched(broker, escrow, tmp_path, command):
    (tmp_path / "commitlog").mkdir()
    said = escrow.error(command, "--data-dir", tmp_path, "--set", f"namesrvPort={broker.name_server_port}", code=1)
    assert "RocketMQ's data" in said
    assert "storePathRootDir" in said
    assert [path.name for path in tmp_path.iterdir()] == ["commitlog"]


def test_an_advertised_address_that_loopback_does_not_cover_is_pointed_out(start_broker, escrow):
    doubt = "listens only on 127.0.0.1; set bindAddress"
    assert doubt in start_broker(brokerIP1="192.0.2.1").log()
    assert doubt in escrow("config", "--set", "brokerIP1=192.0.2.1")
    assert doubt not in escrow("config", "--set", "brokerIP1=127.0.0.1")
