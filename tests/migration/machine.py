"""The machine that docs/migrating.md assumes: RocketMQ as it is unpacked, and `mqadmin` and `escrow` on the path."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from broker import BINARY, ROOT, eventually

PATIENCE = 120
OPENS = [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("java.nio", "sun.nio.ch", "jdk.internal.ref")]
# RocketMQ does not start without a logging configuration, and its jars hold none.
LOGBACK = """<configuration>
  <appender name="file" class="ch.qos.logback.core.FileAppender">
    <file>${user.home}/rocketmq.log</file><encoder><pattern>%d %m%n</pattern></encoder>
  </appender>
  <root level="WARN"><appender-ref ref="file"/></root>
</configuration>
"""


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "rocketmq"
        self.java = ["java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", f"-Duser.home={folder}", *OPENS]
        self._rocketmq = [*self.java, "-cp", os.environ["ROCKETMQ_CLASSPATH"]]
        self._started = {}
        ours = {name: value for name, value in os.environ.items() if not name.startswith("ESCROW_")}
        self._environment = ours | {
            "ROCKETMQ_HOME": str(self.home),
            "NAMESRV_ADDR": "127.0.0.1:9876",
            "PATH": f"{self.home}/bin:{os.environ['PATH']}",
        }
        self._install()

    def _install(self):
        conf = shutil.copytree(Path(__file__).with_name("conf"), self.home / "conf")
        with (conf / "broker.conf").open("a") as settings:
            settings.write(f"storePathRootDir = {self.home}/store\nstorePathCommitLog = {self.home}/store/commitlog")
        for role in ("namesrv", "broker", "tools"):
            (conf / f"logback_{role}.xml").write_text(LOGBACK)
        mqadmin = self.home / "bin/mqadmin"
        mqadmin.parent.mkdir()
        main = "org.apache.rocketmq.tools.command.MQAdminStartup"
        mqadmin.write_text(f'#!/bin/sh\nexec {shlex.join([*self._rocketmq, main])} "$@"\n')
        mqadmin.chmod(0o755)
        mqadmin.with_name("escrow").symlink_to(BINARY)

    def start_rocketmq(self):
        self.start("namesrv", [*self._rocketmq, "org.apache.rocketmq.namesrv.NamesrvStartup"])
        self.await_line("namesrv", "boot success")
        settings = self.home / "conf/broker.conf"
        self.start("broker", [*self._rocketmq, "org.apache.rocketmq.broker.BrokerStartup", "-c", settings])
        self.await_line("broker", "boot success")

    def start(self, name, command, **environment):
        with (self.folder / f"{name}.log").open("w") as log:
            self._started[name] = subprocess.Popen(
                command,
                cwd=self.folder,
                env=self._environment | environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def await_line(self, name, text):
        eventually(lambda: text in self.log(name) or self._started[name].poll() is not None, PATIENCE)
        assert text in self.log(name), self.log(name)[-4000:]

    def signal(self, name, number):
        os.killpg(self._started[name].pid, number)

    def kill(self, name):
        with suppress(ProcessLookupError):
            self.signal(name, signal.SIGKILL)
        self._started.pop(name).wait()

    def close(self):
        for name in list(self._started):
            self.kill(name)

    def shell(self, script, **environment):
        """Returns its output. mqadmin exits with 0 whatever happens, but prints what it has caught."""
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self._environment | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0 and "Exception" not in done.stderr, (script, done.stdout, done.stderr)
        return done.stdout


class Page:
    """The fenced blocks of docs/migrating.md. The first sets variables, and goes before each of the others."""

    def __init__(self, machine):
        self._machine = machine
        text = (ROOT / "docs/migrating.md").read_text()
        self._variables, *self._blocks = re.findall(r"^```\w*\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
        self.unused = set(self._blocks)

    def script(self, words):
        """The one block that has these words."""
        [block] = [block for block in self._blocks if words in block]
        self.unused.discard(block)
        return self._variables + block

    def run(self, words, **variables):
        return self._machine.shell(self.script(words), **variables)
