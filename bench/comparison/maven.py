"""Fetches RocketMQ's jars into the build folder, once for each version."""

import subprocess

from .settings import JAVA_FOLDER, ROOT, TrialError

_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


def classpath(version: str) -> str:
    folder = ROOT / "build" / "rocketmq" / version
    if not folder.exists():
        partial = folder.with_name(f"{version}.partial")
        options = [f"-Drocketmq.version={version}", f"-DoutputDirectory={partial}", "-DincludeScope=runtime"]
        maven = subprocess.run(["mvn", "-B", "-q", _COPY, *options], cwd=JAVA_FOLDER, capture_output=True, text=True)
        if maven.returncode != 0:
            cause = (maven.stdout + maven.stderr).strip().partition("\n")[0]
            raise TrialError(f"Maven could not fetch RocketMQ {version}: {cause}")
        partial.rename(folder)
    return f"{folder}/*"
