"""Runs a command, and prints its CPU time and the peak memory of all its processes together."""

import contextlib
import resource
import sys
import time

import psutil


def held(process):
    """Proportional set sizes, since a forked worker shares most of its pages with its parent."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                total += each.memory_full_info().pss
    return total


if __name__ == "__main__":
    command, peak = psutil.Popen(sys.argv[1:]), 0
    while command.poll() is None:
        peak = max(peak, held(command))
        time.sleep(0.05)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{peak >> 20} MB at the peak, {usage.ru_utime + usage.ru_stime:.0f} s of CPU")
