"""The command of each load that runs on a client library. Each is given a name server, a topic and its durations."""

from . import maven
from .api import run_program
from .broker import Broker, Protection
from .settings import CLIENT_VERSION, JAVA_FOLDER, ROOT

_JAVA_THREADS = "32,128"


def sdk_program(name: str) -> str:
    """Builds one of bench/sdk, and returns its path."""
    run_program(["cmake", "-S", str(ROOT), "--preset", "sdk"])
    run_program(["cmake", "--build", str(ROOT / "build/sdk"), "--target", name])
    return str(ROOT / "build/sdk" / name)


def sdk(broker: Broker) -> list[str]:
    return [sdk_program("escrow_sdk_load"), "tls" if Protection.TLS in broker.protection else "cleartext"]


def java(broker: Broker) -> list[str]:
    jvm = ["-Xms1g", "-Xmx1g", "-XX:+UseParallelGC", f"-Duser.home={broker.folder}"]
    jvm.append(f"-Dtls.enable={Protection.TLS in broker.protection}")
    return ["java", *jvm, "-cp", maven.classpath(CLIENT_VERSION), str(JAVA_FOLDER / "ClientLoad.java"), _JAVA_THREADS]


def go(_: Broker) -> list[str]:
    program = str(ROOT / "build/go-load")
    run_program(["env", "-C", str(ROOT / "bench/go"), "go", "build", "-o", program])
    return [program]
