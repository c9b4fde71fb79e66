"""Timing one byline command."""

import subprocess
import sys

from tests.support.application import BYLINE

# A child's peak memory starts at its parent's, so the command is run by a small process.
_RUNNER = """
import resource, subprocess, sys, time
started = time.monotonic()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def time_command(*arguments):
    """Wall seconds, and the most resident bytes."""
    command = [sys.executable, "-c", _RUNNER, *BYLINE, *map(str, arguments)]
    seconds, memory = map(float, subprocess.check_output(command).split())
    return seconds, memory
