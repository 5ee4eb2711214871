"""The commands that build, install and try Escrow."""

import itertools
import json
import re
import shlex
from pathlib import Path

import pytest

from broker import ROOT, eventually
from claims import builds, long, runs, runs_command


@builds
@runs_command("scripts/run")
def test_running_from_the_checkout(shell, command):
    # From another folder, to leave the checkout's own data alone.
    job = shell.serve(f"{ROOT}/{command}")
    assert "127.0.0.1:9876" in job.output()
    assert "127.0.0.1:8081" in job.output()
    assert "<html" in shell("curl --fail http://127.0.0.1:9880")
    job.interrupt()
    assert (shell.folder / "data/log").is_dir()


@builds
@runs_command("scripts/demo")
def test_the_demo(shell, command):
    job = shell.start(command, ROOT).await_output("orders placed")
    dashboard = re.search(r"Dashboard: (\S+)", job.output())[1]
    eventually(lambda: shell.json(f"escrow status --server {dashboard}")["totals"]["committed"] > 0)
    job.interrupt()


@builds
@runs("docs/install.md", block="cmake --install")
def test_installing_from_source(shell, block):
    shell(f'sudo() {{ DESTDIR={shell.folder} "$@"; }}\n{block.text}', ROOT)
    assert shell("usr/local/bin/escrow --version") == shell("escrow --version")
    for name in ("doc/escrow/install.md", "escrow/monitoring/alerts.yml", "bash-completion/completions/escrow"):
        assert (shell.folder / "usr/local/share" / name).is_file()


@long
@builds
@runs("docs/reliability.md", block="escrow_simulator")
def test_the_simulator_by_hand(shell, block):
    by_hand = [command for command in block.commands() if "tests/drills/simulator" not in command]
    assert by_hand
    shell.start("source scripts/lib; build_preset release --target escrow_simulator", ROOT).finish(patience=1200)
    for command in by_hand:
        shell.start(command, ROOT).finish(patience=1200)


@long
@builds
@pytest.mark.skipif(Path("/proc/self/uid_map").read_text().split()[2] == "1", reason="NOT RUN: PostgreSQL needs root")
@runs("examples/spring-shop/README.md", block="createdb")
def test_the_spring_shop_by_hand(shell, block):
    shell.serve("escrow serve")
    postgresql = "source scripts/lib; source scripts/databases; trap stop_databases EXIT; start_postgresql"
    server = shell.serve(f"{postgresql}; printf '%s\\n' ${{POSTGRESQL_URL##*:}} $PGPASSWORD Ready; read -r", ROOT)
    port, password, _ = server.output().split()[-3:]
    shell.environment |= {"PGHOST": "127.0.0.1", "PGPORT": port, "PGUSER": "escrow", "PGPASSWORD": password}
    shell.environment |= {"PGDATABASE": "postgres", "NAMESRV_ADDR": "127.0.0.1:9876"}
    shell.environment["PATH"] += f":{ROOT}/build/postgresql-client-15/usr/lib/postgresql/15/bin"

    # A reader waits for each service to start, and for the order to arrive.
    *commands, look = block.commands()
    for command in commands:
        if command.endswith("&"):
            shell.start(command.removesuffix("&"), ROOT).await_output("Service in ", patience=300)
        else:
            shell(command, ROOT)
    eventually(lambda: re.search(r"teapot +\| +98", shell(look)), patience=60)
    server.type("\n")


@runs("docs/install.md", block="docker run")
def test_the_broker_that_docker_would_start(shell, packaged_folder, block):
    build, run = map(shlex.split, block.commands())
    image = build[build.index("-t") + 1]
    options, arguments = run[: run.index(image)], run[run.index(image) + 1 :]
    dockerfile = dict(re.findall(r"(?m)^([A-Z]+) (.*)", (ROOT / "Dockerfile").read_text()))
    assert options[options.index("-v") + 1].partition(":")[2] == dockerfile["VOLUME"]
    ports = {port.rpartition(":")[2] for flag, port in itertools.pairwise(options) if flag == "-p"}
    assert ports and ports <= set(dockerfile["EXPOSE"].split())

    entry = shlex.join(json.loads(dockerfile["ENTRYPOINT"])).replace("/etc/escrow/", f"{ROOT}/packaging/")
    assert "allowAnonymous" in shell(entry, code=1)
    output = shell.serve(f"{entry} {shlex.join(arguments)}").interrupt()
    assert [port for port in ports if f"0.0.0.0:{port}" not in output] == []
    assert dockerfile["VOLUME"] in output
