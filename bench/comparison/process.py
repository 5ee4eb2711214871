"""A server that this program started, and what Linux knows about it."""

import ctypes
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

_SYS_PROCESS_MADVISE = 440  # The same on every architecture.
_MADV_PAGEOUT = 21


class Server:
    def __init__(self, command: Sequence[str], output: Path, environment: Mapping[str, str] | None = None) -> None:
        self._output = output
        with output.open("ab") as sink:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                cwd=output.parent,
                env={**os.environ, **(environment or {})},
            )

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    @property
    def id(self) -> int:
        return self._process.pid

    def pause(self) -> None:
        self._process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._process.send_signal(signal.SIGCONT)

    def is_running(self) -> bool:
        return self._process.poll() is None

    def output(self) -> str:
        return self._output.read_text(errors="replace")

    def last_words(self) -> str:
        return " / ".join(self.output().splitlines()[-3:])

    def cpu_seconds(self) -> float:
        """User and system time of all its threads."""
        user, system = self._read("stat").rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def anonymous_bytes(self) -> int:
        return self._counter("status", "RssAnon:") * 1024

    def peak_resident_bytes(self) -> int:
        return self._counter("status", "VmHWM:") * 1024

    def disk_bytes_read(self) -> int:
        return self._counter("io", "read_bytes:")

    def disk_bytes_written(self) -> int:
        return self._counter("io", "\nwrite_bytes:")

    def release_mapped_pages(self, folder: Path) -> None:
        """Pages out the files under `folder` that it has mapped, which posix_fadvise alone leaves in the cache.

        This takes CAP_SYS_NICE. Without it nothing happens, and `disk_bytes_read` shows that.
        """
        libc = ctypes.CDLL(None)
        descriptor = os.pidfd_open(self._process.pid)
        for mapping in self._read("maps").splitlines():
            if f" {folder}/" in mapping:
                start, end = (int(address, 16) for address in mapping.split()[0].split("-"))
                extent = (ctypes.c_size_t * 2)(start, end - start)
                libc.syscall(_SYS_PROCESS_MADVISE, descriptor, extent, ctypes.c_size_t(1), _MADV_PAGEOUT, 0)
        os.close(descriptor)

    def _read(self, name: str) -> str:
        return Path(f"/proc/{self._process.pid}/{name}").read_text()

    def _counter(self, name: str, label: str) -> int:
        """Zero once the process has ended, when the line is gone."""
        words = self._read(name).partition(label)[2].split()
        return int(words[0]) if words else 0
