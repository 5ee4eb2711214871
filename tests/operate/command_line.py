"""Runs `escrow` as a user or a script would, and remembers which commands have run."""

import json
import os
import pty
import subprocess
from contextlib import suppress

from broker import BINARY, PATIENCE

exercised = set()


class CommandLine:
    def __init__(self, server):
        ours = {name: value for name, value in os.environ.items() if not name.startswith("ESCROW_")}
        self.environment = ours | {"ESCROW_SERVER": server, "TZ": "UTC"}

    def start(self, *words, environment=None, **streams):
        words = [str(word) for word in words]
        exercised.update({tuple(words[:1]), tuple(words[:2])})
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        return subprocess.Popen([BINARY, *words], env=self.environment | (environment or {}), **streams)

    def run(self, *words, code=0, stdin=b"", **environment):
        """Returns standard output and standard error."""
        process = self.start(*words, environment=environment)
        try:
            output, errors = process.communicate(stdin, PATIENCE)
        finally:
            process.kill()
        assert process.returncode == code, (output, errors)
        return output.decode(), errors.decode()

    def __call__(self, *words, **options):
        return self.run(*words, **options)[0]

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options))

    def error(self, *words, code, **options):
        return self.run(*words, code=code, **options)[1]

    def at_terminal(self, *words, typed="", code=0):
        """Returns all that the terminal showed."""
        ours, theirs = pty.openpty()
        process = self.start(*words, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        os.write(ours, typed.encode())
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # noqa: PTH123 - a descriptor.
            while piece := terminal.read(4096):
                shown += piece
        assert process.wait() == code, shown
        return shown.decode()
