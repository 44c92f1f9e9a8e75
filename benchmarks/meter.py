"""Runs a command, and measures its wall time, CPU time and memory. Needs Linux, and an otherwise idle machine."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from projects import ENVIRONMENT

TICK, TICKS_PER_WEIGHING = 0.1, 10


@dataclass
class Reading:
    status: int = 0
    output: str = ""
    samples: list = field(default_factory=list)  # The time, and the CPU seconds that the machine has used.
    peak: int = 0  # Bytes, of all its processes together, with shared pages counted once.
    main_peak: int = 0

    @property
    def began(self):
        return self.samples[0][0]

    @property
    def wall(self):
        return self.samples[-1][0] - self.began

    @property
    def cpu(self):
        return self.samples[-1][1] - self.samples[0][1]

    def busy(self, start, end):
        """The share of the machine's cores that was in use between two times."""
        first, *_, last = (sample for sample in self.samples if start - TICK <= sample[0] <= end + TICK)
        return (last[1] - first[1]) / (last[0] - first[0]) / os.cpu_count()


def measure(command, folder):
    reading = Reading(samples=[_sample()])
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=output, stderr=output)
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(TICK)
            reading.samples.append(_sample())
            reading.main_peak = max(reading.main_peak, _bytes(process.pid, "status", "VmHWM"))
            if len(reading.samples) % TICKS_PER_WEIGHING == 0:
                reading.peak = max(reading.peak, sum(_bytes(pid, "smaps_rollup", "Pss") for pid in _tree(process.pid)))
        output.seek(0)
        reading.status, reading.output = process.returncode, output.read()
    return reading


def _sample():
    user, nice, system, _idle, _iowait, *interrupts = map(int, Path("/proc/stat").read_text().split()[1:8])
    return time.time(), (user + nice + system + sum(interrupts)) / os.sysconf("SC_CLK_TCK")


def _tree(pid):
    yield pid
    with suppress(OSError):
        for children in list(Path(f"/proc/{pid}/task").glob("*/children")):
            for child in children.read_text().split():
                yield from _tree(child)


def _bytes(pid, file, name):
    with suppress(OSError, TypeError):
        return int(re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)[1]) << 10
    return 0
