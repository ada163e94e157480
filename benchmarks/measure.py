"""Times a command from its start to its end, with every process that it starts."""

import contextlib
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Cost:
    wall: float  # seconds
    cpu: float  # seconds
    memory: float  # GB at the peak, with pages that processes share counted once


def measure(folder: Path, module: str, *args: object) -> Cost:
    """Run `python -m module` in `folder`, and return what it cost."""
    return measure_together([folder], module, *args)


def measure_together(folders: Sequence[Path], module: str, *args: object) -> Cost:
    """Run `python -m module` in each of the folders at once, and return what they cost in all."""
    command = [sys.executable, "-m", module, *map(str, args)]
    done, samples = threading.Event(), [0]

    def sample() -> None:
        pause = 0.5
        while not done.wait(pause):
            before = time.thread_time()
            samples.append(sum(map(_proportional_size, psutil.Process().children(recursive=True))))
            # A reading walks every page table, on a core that the command could use. Keep that to 2%.
            pause = max(0.5, 50 * (time.thread_time() - before))

    sampler = threading.Thread(target=sample)
    with tempfile.TemporaryFile() as log:
        sampler.start()
        cpu, start = _children_cpu(), time.perf_counter()
        try:
            processes = [subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) for folder in folders]
            statuses = [process.wait() for process in processes]
            wall = time.perf_counter() - start
        finally:
            done.set()
            sampler.join()
        if any(statuses):
            log.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{log.read().decode(errors='replace')[-3000:]}")
    return Cost(wall, _children_cpu() - cpu, max(samples) / 1e9)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _proportional_size(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.Error):
        return int(process.memory_full_info().pss)
    return 0


def extrapolated(first: Cost, rest: Cost, sample: int, size: float) -> Cost:
    """Return the cost of `size` students, from that of the first of `sample` and that of all the others."""
    # Both runs pay for one start and one student, so their difference is the cost of the further students.
    scale = (size - 1) / (sample - 2)
    wall = first.wall + (rest.wall - first.wall) * scale
    cpu = first.cpu + (rest.cpu - first.cpu) * scale
    return Cost(wall, cpu, rest.memory)


def ratios(theirs: Cost, ours: Cost) -> str:
    """Say how many times our cost a peer's is."""
    return f"{theirs.wall / ours.wall:.1f} times the wall time, {theirs.cpu / ours.cpu:.1f} times the CPU"


def cost_row(work: str, cost: Cost, comparison: str = "") -> list[str]:
    """Return a row of a benchmark's table."""
    return [work, f"{cost.wall:.1f}", f"{cost.cpu:.1f}", f"{cost.memory:.2f}", comparison]
