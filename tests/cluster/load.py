"""The official Java client at work, in a process of its own."""

import subprocess
from contextlib import suppress

from broker import ROOT, eventually
from history import History

BUILT = ROOT / "build/cluster-load"  # By tests/drills/cluster-faults.
# A stock client can need a heartbeat or a rebalance to recover, and those come every 30 s and 20 s.
CLIENT_PATIENCE = 90


class Load:
    def __init__(self, folder, version, topic, seed, send_timeout):
        self.version = version
        self._history = History()
        self._errors = folder / f"{topic}.stderr"
        classes = f"{BUILT}:{(BUILT / f'{version}.classpath').read_text().strip()}"
        # The default of 3 s for a connection includes loading Netty, which takes longer on a busy machine.
        options = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", f"-Duser.home={folder / topic}"]
        options.append("-Dcom.rocketmq.remoting.client.connect.timeout=30000")
        command = ["java", *options, "-cp", classes, "Load", "127.0.0.1:9876", topic, str(seed), str(send_timeout)]
        lines = folder / f"{topic}.history"
        with lines.open("w") as output, self._errors.open("w") as errors:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=errors, bufsize=0)
        self._lines, self._unfinished = lines.open(), ""

    def history(self):
        """So far."""
        assert self.process.poll() in (None, 0), self._errors.read_text()
        *lines, self._unfinished = (self._unfinished + self._lines.read()).split("\n")
        for line in lines:
            self._history.add(line)
        return self._history

    def progress(self):
        """A probe that becomes true once an order that is yet to be placed has been committed and received.

        A 4.9 consumer waits 30 s for a pull whose connection has ended, so it has until the end to catch up.
        """
        goal = self.history().newest + 10
        if self.version.startswith("4."):
            return lambda: max(self.history().committed, default=0) >= goal
        return lambda: self.history().newest_received >= goal

    def stop_ordering(self):
        self.process.stdin.write(b"\n")
        eventually(lambda: self.history().counts["stopped"], CLIENT_PATIENCE)

    def finish(self):
        """Returns the whole history. What the group has not got in time is the judge's to report."""
        with suppress(AssertionError):
            eventually(lambda: self.history().committed <= self._history.received, CLIENT_PATIENCE)
        self.process.stdin.write(b"\n")
        self.process.wait(2 * CLIENT_PATIENCE)
        return self.history()

    def kill(self):
        self.process.kill()
        self.process.wait()
