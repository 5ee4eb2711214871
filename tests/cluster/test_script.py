import http.client
import os
import random
import re
import signal
import subprocess
from pathlib import Path

import pytest

from broker import BINARY, PATIENCE, ROOT, eventually
from cluster import get_json
from command_line import CommandLine

SCRIPT = ROOT / "scripts/cluster"


def test_it_runs_a_cluster_that_survives_a_kill_and_ends_on_ctrl_c(tmp_path):
    network, output = f"127.{random.randrange(1, 255)}.{random.randrange(255)}", tmp_path / "output"
    command = ["env", "--default-signal=INT", f"ESCROW_BIN={BINARY}", SCRIPT, "--network", network]
    with output.open("w") as file:
        script = subprocess.Popen([*command, "--set", "haTimeout=8000"], stdout=file, stderr=file, process_group=0)

    def printed(text):
        assert script.poll() is None, output.read_text()
        return text in output.read_text()

    def in_sync(host):
        status = get_json(http.client.HTTPConnection(host, 9880, timeout=PATIENCE), "/api/v1/cluster")
        return status and status["shards"] and len(status["shards"][0]["inSync"]) == 3 and status["shards"][0]

    try:
        eventually(lambda: printed("Ready"), 3 * PATIENCE)
        rows = {
            name: (int(pid), host) for name, pid, host in re.findall(r"(?m)^(\w) +(\d+) +(\S+):", output.read_text())
        }
        before = eventually(lambda: in_sync(rows["a"][1]))
        pid, host = rows.pop(before["leader"])
        CommandLine(f"http://{host}:9880")("send", "orders", "before the kill")
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: printed(f"{before['leader']} is back"))
        assert eventually(lambda: in_sync(host))["leader"] in rows
        assert "before the kill" in CommandLine(f"http://{host}:9880")("message", "list", "--topic", "orders", "--json")

        os.killpg(script.pid, signal.SIGINT)
        assert script.wait(PATIENCE) == 0
        with pytest.raises(ProcessLookupError):
            os.killpg(script.pid, 0)
        assert not Path(re.search(r"logs are in (\S+)\.\n", output.read_text())[1]).exists()
    finally:
        script.terminate()
        script.wait(PATIENCE)


@pytest.mark.parametrize("words", [["--network", "10.0.0"], ["--network", "127.0.256"], ["--set"], ["start"]])
def test_bad_usage_is_explained(words):
    result = subprocess.run([SCRIPT, *words], capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert result.returncode == 2
    assert words[0] in result.stderr.splitlines()[0]
