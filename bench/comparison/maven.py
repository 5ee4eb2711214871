"""Fetches RocketMQ's jars into the build folder, once for each version."""

import subprocess

from .settings import JAVA_FOLDER, ROOT, TrialError

_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


def classpath(version: str, proxy: bool = False) -> str:
    folder = ROOT / "build" / "rocketmq" / (f"{version}-proxy" if proxy else version)
    if not folder.exists():
        partial = folder.with_name(f"{folder.name}.partial")
        options = [f"-Drocketmq.version={version}", f"-DoutputDirectory={partial}", "-DincludeScope=runtime"]
        options += ["-Pproxy"] if proxy else []
        maven = subprocess.run(["mvn", "-B", "-q", _COPY, *options], cwd=JAVA_FOLDER, capture_output=True, text=True)
        if maven.returncode != 0:
            cause = (maven.stdout + maven.stderr).strip().partition("\n")[0]
            raise TrialError(f"Maven could not fetch RocketMQ {version}: {cause}")
        partial.rename(folder)
    return f"{folder}/*"
