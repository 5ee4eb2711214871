"""Hosts on one bridge, each a network namespace. This process must be in network and mount namespaces of its own."""

import json
import subprocess
from contextlib import contextmanager

PREFIX = "192.0.2"


def run(*words, stdin=None):
    return subprocess.run(words, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


class Host:
    def __init__(self, name, address):
        self.address = address
        self.launcher = ("nsenter", f"--net=/run/netns/{name}")
        run("ip", "netns", "add", name)
        run("ip", "link", "add", f"to-{name}", "type", "veth", "peer", "name", "eth0", "netns", name)
        run("ip", "link", "set", f"to-{name}", "master", "hub", "up")
        commands = f"address add {address}/24 dev eth0\nlink set eth0 up\nlink set lo up\n"
        run(*self.launcher, "ip", "-batch", "-", stdin=commands)

    def nft(self, commands):
        run(*self.launcher, "nft", "--file", "-", stdin=commands)


def build(names):
    """Returns the hosts by name. This process can reach them all."""
    assert not any(json.loads(run("ip", "-json", "link", "show", "up"))), "use tests/drills/cluster-faults"
    run("mount", "--no-mtab", "--types", "tmpfs", "tmpfs", "/run")
    commands = f"link set lo up\nlink add hub type bridge\naddress add {PREFIX}.1/24 dev hub\nlink set hub up\n"
    run("ip", "-batch", "-", stdin=commands)
    return {name: Host(name, f"{PREFIX}.{number}") for number, name in enumerate(names, 11)}


@contextmanager
def dropping(senders, receivers):
    """Packets in this one direction vanish as they arrive, so that no sender is told."""
    addresses = ", ".join(host.address for host in senders)
    chain = f"type filter hook input priority 0; ip saddr {{ {addresses} }} drop;"
    for host in receivers:
        host.nft(f"table ip fault {{ chain input {{ {chain} }}; }}")
    try:
        yield
    finally:
        for host in receivers:
            host.nft("delete table ip fault")


@contextmanager
def parted(some, others):
    with dropping(some, others), dropping(others, some):
        yield
