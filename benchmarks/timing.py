"""Timing one command."""

import subprocess
import sys
from typing import NamedTuple

from tests.support.application import BYLINE

# A child's peak memory starts at its parent's, so the command is run by a small process.
_RUNNER = """
import os, resource, subprocess, sys, time
if cores := int(sys.argv[1]):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
started = time.monotonic()
done = subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
wall, used = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
if done.returncode:
    sys.exit(done.stderr.decode())
print(used.ru_utime + used.ru_stime, wall, used.ru_maxrss * 1024)
"""


class Cost(NamedTuple):
    cpu: float  # seconds, of all threads
    wall: float
    memory: float  # the most resident bytes


def cost_of(command, cores=0):
    """With `cores`, the command is confined to so many."""
    runner = [sys.executable, "-c", _RUNNER, str(cores), *map(str, command)]
    return Cost(*map(float, subprocess.check_output(runner).split()))


def time_command(*arguments):
    """The wall seconds and memory of a byline command."""
    return cost_of([*BYLINE, *arguments])[1:]
