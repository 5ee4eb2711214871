"""A reader's shell: bash at a terminal, with `escrow` on its path. It stops at the first command that fails."""

import json
import os
import pty
import signal
import subprocess
from contextlib import suppress

from broker import BINARY, PATIENCE, ROOT, eventually


class Job:
    def __init__(self, script, folder, environment, output):
        self._output = output
        self._keyboard, terminal = pty.openpty()
        command = ["env", "--default-signal=INT", "bash", "-euo", "pipefail", "-c", script]
        with output.open("w") as file:
            self._process = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=terminal, stdout=file, stderr=file, start_new_session=True
            )
        os.close(terminal)

    def output(self):
        return self._output.read_text()

    def type(self, text):
        os.write(self._keyboard, text.encode())

    def await_output(self, text, patience=3 * PATIENCE):
        eventually(lambda: self._process.poll() is not None or text in self.output(), patience)
        assert text in self.output()
        return self

    def finish(self, code=0, patience=3 * PATIENCE):
        assert self._process.wait(patience) == code, self.output()
        return self.output()

    def interrupt(self):
        """Ctrl-C, which must end it cleanly."""
        os.killpg(self._process.pid, signal.SIGINT)
        return self.finish()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._keyboard)
        print(self.output())  # pytest shows this if the test fails.


class Shell:
    def __init__(self, folder):
        self.folder = folder / "home"
        self.folder.mkdir()
        self._own = folder / "shell"
        self._own.mkdir()
        (self._own / "escrow").symlink_to(BINARY)
        (self._own / "etcdctl").symlink_to(ROOT / "build/etcd-client/usr/bin/etcdctl")
        kept = {name: os.environ[name] for name in ("HOME", "JAVA_HOME", "TMPDIR") if name in os.environ}
        self.environment = kept | {"PATH": f"{self._own}:{os.environ['PATH']}", "LANG": "C.UTF-8"}
        self._jobs = []

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def start(self, script, folder=None):
        output = self._own / f"output-{len(self._jobs)}"
        self._jobs.append(Job(script, folder or self.folder, self.environment, output))
        return self._jobs[-1]

    def serve(self, script, folder=None):
        return self.start(script, folder).await_output("\nReady")

    def __call__(self, script, folder=None, code=0):
        """Agrees to whatever it is asked. Returns all that was printed."""
        job = self.start(script, folder)
        job.type("y\n" * 10)
        return job.finish(code)

    def json(self, command):
        return json.loads(self(f"{command} --json"))

    def close(self):
        for job in self._jobs:
            job.kill()
