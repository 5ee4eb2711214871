"""Apache RocketMQ with the JVM options of its own start scripts and a 2 GiB heap.

Version 4 has no `bindAddress`, and no version has one for its replication port or its proxy, so those listen on every
interface while a comparison runs. It takes TLS beside cleartext, and has no accounts, so it verifies no signature.
"""

import json
import os
from pathlib import Path

from . import maven
from .api import run_program
from .broker import Broker, is_listening, wait_until
from .process import Server
from .rows import ASYNC_FLUSH, PROXY, REPLICATED, SYNC_FLUSH
from .settings import GB, Settings, TrialError

_OPENS = [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("java.nio", "sun.nio.ch", "jdk.internal.ref")]
_OPENS.append("--add-exports=java.base/sun.security.x509=ALL-UNNAMED")  # For its self-signed certificate.
_BROKER_JVM = [
    "-Xms2g",
    "-Xmx2g",
    "-XX:+UseG1GC",
    "-XX:G1HeapRegionSize=16m",
    "-XX:G1ReservePercent=25",
    "-XX:InitiatingHeapOccupancyPercent=30",
    "-XX:SoftRefLRUPolicyMSPerMB=0",
    "-XX:+AlwaysPreTouch",
    "-XX:MaxDirectMemorySize=15g",
]
# Version 4 does not start without a logging configuration, and its jars hold none.
_LOGBACK = """<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%m%n</pattern></encoder></appender>
  <root level="ERROR"><appender-ref ref="out"/></root>
</configuration>
"""
_ROOMY_LOG = 8 * GB


def label_of(version: str, flush: str) -> str:
    return f"{version} {flush}"


class RocketMq(Broker):
    def __init__(self, settings: Settings, version: str, flush: str) -> None:
        self._classpath = maven.classpath(version, proxy=flush == PROXY)
        super().__init__(settings, label_of(version, flush))
        self._flush = flush
        self._name_server: Server | None = None

    def prepare(self) -> None:
        if self._name_server is not None:
            return
        (self.folder / "conf").mkdir()
        for role in ("namesrv", "broker", "tools"):
            (self.folder / "conf" / f"logback_{role}.xml").write_text(_LOGBACK)
        self._name_server = self._java("namesrv", ["-Xmx256m"], {"listenPort": self.settings.port})
        if not wait_until(lambda: is_listening(self.settings.port), 60):
            raise TrialError(f"the name server did not start: {self._name_server.last_words()}")

    def close(self) -> None:
        if self._name_server is not None:
            self._name_server.kill()
        super().close()

    def make_room(self) -> None:
        """Backdates the older log files, so that the warm broker's own retention deletes them."""
        if self.log_bytes() > _ROOMY_LOG:
            expired = self._log_files()[:-3]
            for path in expired:
                os.utime(path, (1, 1))
            wait_until(lambda: not any(path.exists() for path in expired), 60)
        os.sync()

    def log_bytes(self) -> int:
        return sum(path.stat().st_blocks * 512 for path in self._log_files())

    def mqadmin(self, line: str) -> bytes:
        """Runs a command with the JVM options of its start script, and returns what it printed."""
        jvm = ["java", "-server", "-Xms1g", "-Xmx1g", "-Xmn256m", f"-Duser.home={self.folder}", "-cp", self._classpath]
        main = ["org.apache.rocketmq.tools.command.MQAdminStartup", *line.split(), "-n", self.settings.namesrv]
        return run_program([*jvm, *main], self._environment())

    def _environment(self) -> dict[str, str]:
        return {"ROCKETMQ_HOME": str(self.folder), "NAMESRV_ADDR": self.settings.namesrv}

    def _log_files(self) -> list[Path]:
        return sorted(self.data.glob("commitlog/*"))

    def _spawn(self) -> Server:
        return self._java("broker", _BROKER_JVM, self._configuration(self.data) | self.further_settings)

    def _spawn_beside(self, name: str, settings: dict[str, object]) -> Server:
        """A further broker on the same name server, with its data in the folder `name`."""
        configuration = self._configuration(self.folder / name) | self.further_settings | settings
        return self._java("broker", _BROKER_JVM, configuration, name)

    def _configuration(self, data: Path) -> dict[str, object]:
        return {
            "brokerName": "broker-a",
            "brokerIP1": "127.0.0.1",
            "brokerIP2": "127.0.0.1",
            "listenPort": self.settings.broker_port,
            "storePathRootDir": data,
            "storePathCommitLog": data / "commitlog",
            "flushDiskType": {PROXY: ASYNC_FLUSH, REPLICATED: SYNC_FLUSH}.get(self._flush, self._flush),
            "enablePropertyFilter": "true",
            # These two let `make_room` work at any hour, and promptly.
            "deleteWhen": ";".join(f"{hour:02}" for hour in range(24)),
            "cleanResourceInterval": 1000,
        }

    def _as_proxy(self, broker_file: Path) -> list[str]:
        """The arguments that start the broker inside the proxy's process."""
        ports = {"grpcServerPort": self.settings.grpc_port, "remotingListenPort": self.settings.http_port}
        file = self.folder / "conf" / "rmq-proxy.json"
        file.write_text(json.dumps({"rocketMQClusterName": "DefaultCluster"} | ports))
        files = ["-bc", str(broker_file), "-pc", str(file)]
        return ["org.apache.rocketmq.proxy.ProxyStartup", "-pm", "local", "-n", self.settings.namesrv, *files]

    def _java(self, role: str, options: list[str], configuration: dict[str, object], name: str = "") -> Server:
        file = self.folder / f"{name or role}.conf"
        addresses = {"namesrvAddr": self.settings.namesrv, "bindAddress": "127.0.0.1"}
        file.write_text("".join(f"{key}={value}\n" for key, value in (addresses | configuration).items()))
        main = [f"org.apache.rocketmq.{role}.{role.title()}Startup", "-c", str(file)]
        if role == "broker" and self._flush == PROXY:
            main = self._as_proxy(file)
        command = ["java", *options, *_OPENS, f"-Duser.home={self.folder}", "-cp", self._classpath, *main]
        return Server(command, self.folder / f"{name or role}.out", self._environment())
