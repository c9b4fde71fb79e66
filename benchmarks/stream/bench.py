"""The measurements, which the parts share: none is taken twice."""

import sys
import time
from collections import defaultdict

import psutil

from benchmarks.stream import latency
from benchmarks.stream.engines import ENGINES
from benchmarks.stream.run import Cost, application, broker_process, cpu_of, warmed_up


class Bench:
    def __init__(self, broker, cache):
        self.broker, self.cache = broker, cache
        self._broker_process, self._costs = broker_process(broker), defaultdict(list)

    def costs(self, engines, case, size, rounds):
        """Each engine's costs for a backlog, from runs in turns."""
        for number in range(rounds):
            for name in engines:
                if len(runs := self._costs[name, case, size]) <= number:
                    runs.append(self._work_off(ENGINES[name], case, size))
        return {name: self._costs[name, case, size] for name in engines}

    def _work_off(self, engine, case, size):
        began = time.monotonic()
        expected = self.cache.expected(case.authors, size.total)
        requests = self.cache.requests(case, size.warm_up, size.total)
        with warmed_up(self, engine, case, size.warm_up) as run:
            cost = run.work_off(requests, size.posts, self._broker_process)
            if engine.emits:
                run.check(run.updates(), expected)
        _note(engine, case, cost, began)
        return cost

    def delays(self, name, case, size, rate):
        began, engine = time.monotonic(), ENGINES[name]
        expected = self.cache.expected(case.authors, size.total)
        requests = self.cache.requests(case, size.warm_up, size.total, latency.POSTS_A_REQUEST)
        with warmed_up(self, engine, case, size.warm_up) as run:
            delays, updates = latency.measure(run, requests, size, rate)
            run.check(updates, expected)
        _note(engine, case, delays, began)
        return delays

    def idle(self, name, case, warm_up, seconds):
        """The shares of a core that an engine and the broker use while no post comes."""
        with warmed_up(self, ENGINES[name], case, warm_up) as run:
            time.sleep(3)  # for a JIT to finish
            cpu, served = cpu_of(*run.processes), cpu_of(self._broker_process)
            time.sleep(seconds)
            used = cpu_of(*run.processes) - cpu, cpu_of(self._broker_process) - served
        return [each / seconds for each in used]

    def publishing(self, authors, total):
        """The cost of the whole command, with its start."""
        posts, me = self.cache.file(authors, total), psutil.Process()
        with application(self.broker) as app:
            cpu, served = sum(me.cpu_times()[2:4]), cpu_of(self._broker_process)
            started = time.monotonic()
            app.publish(posts)
            wall = time.monotonic() - started
            seconds = sum(me.cpu_times()[2:4]) - cpu, wall, cpu_of(self._broker_process) - served
            if (sent := sum(app.ends(app.topic).values())) != total:
                raise SystemExit(f"publish sent {sent:,} posts of {total:,}")
        return Cost(*(1e6 * each / total for each in seconds), 0)


def _note(engine, case, figures, began):
    said = ", ".join(f"{name} {value:.1f}" for name, value in figures._asdict().items())
    print(f"  {case}, {engine.title}: {said} ({time.monotonic() - began:.0f} s)", file=sys.stderr)
