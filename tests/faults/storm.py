"""Workers under load, the faults that can befall them, and the check that none did harm."""

import json
import random
import re
import resource
import shutil
import signal
import sys
import time
from collections import Counter

import psutil
import pytest

from byline_agents.kafka.topics import ensure_topic, ensure_topics
from tests.faults import doomed
from tests.faults.feed import Feed
from tests.support.application import EVERY, replayed, wait_until
from tests.support.synthetic import write_posts

FOLDERS = "kept", "deleted", "stale"
# A worker may stop for these reasons, and is then restarted as any supervisor would.
_MAY_STOP = re.compile(r"cannot (commit|take over) partition \d+: .*; restart this worker")


class Storm:
    def __init__(self, app, nodes, model, seed, keyed=True, partitions=5):
        """The application has 4 partitions. With another number of posts, evidence must cross."""
        self.app, self.nodes, self.model, self.keyed = app, nodes, model, keyed
        self.random, self.faults, self.stops = random.Random(seed), Counter(), Counter()
        codec = self.random.choice(["compact", "reservoir", "exact"]) if keyed else "exact"
        self.options = "--codec", codec, *EVERY
        ensure_topic(app.cluster, app.topic, partitions, {})
        ensure_topics(app.cluster, app.topic, 4)
        app.configure(app.cluster.changelog, {"segment.ms": 2000, "min.cleanable.dirty.ratio": 0})
        self.workers, self.feed = {}, Feed(app, seed, keyed)
        self._start("a")
        self._settle()

    def kill(self, step=None, folder="kept"):
        """kill -9, at a step or at a random moment."""
        if folder == "stale" or "evidence" in (step or ""):  # one worker alone sends none
            self._have(2)
        name = self._strike(signal.SIGKILL, step)
        assert self.workers.pop(name).process.wait(60) == -signal.SIGKILL
        if folder == "deleted":
            shutil.rmtree(self.app.folder / name)
        elif folder == "stale":
            self._settle()  # so that another has owned and changed its partitions
        self._start(name)
        self._survived(f"kill {'at a step' if step else 'at random'}, folder {folder}")

    def freeze(self, step=None):
        """Stop a worker until its partitions have moved on without it, and wake it."""
        self._have(2)
        name = self._strike(signal.SIGSTOP, step)
        frozen = self.workers.pop(name)
        self._settle()
        frozen.process.send_signal(signal.SIGCONT)
        self.workers[name] = frozen
        time.sleep(1)
        self._survived("frozen past its session")

    def scale(self):
        """1, 3, then 1 worker."""
        self._have(1)
        self._have(3)
        wait_until(lambda: self._count("standby") == 4 or self._restart_stopped())
        self._have(1)
        self._survived("scaled 1, 3, 1")

    def restart_broker(self, how=signal.SIGKILL, node=None):
        if self.keyed:
            self._restart_broker(how, node)
        else:
            with self.feed.turn:  # the feed would not know how its transaction had ended
                self._restart_broker(how, node)
        self._survived(f"broker restarted after {how.name}")

    def fill_disk(self):
        """Let no file of a worker's grow much more, which fails its table's next writes."""
        name = self._choose()
        worker = self.workers.pop(name)
        limit = len(worker.log) + 2000
        psutil.Process(worker.process.pid).rlimit(resource.RLIMIT_FSIZE, (limit, limit))
        assert "Free some disk space" in worker.failure()
        self._start(name)
        self._survived("full disk")

    def forget(self):
        """Erase an author, for the faults that follow to try to bring back."""
        authors = {post["author"] for post in self.feed.posts} - self.feed.silenced
        self.feed.silence(author := self.random.choice(sorted(authors)))
        self.app.run("forget", author)

    def any_fault(self):
        choose = self.random.choice
        step = choose([None, choose(doomed.WORKING), choose(doomed.WORKING + doomed.STARTING)])
        faults = {
            lambda: self.kill(step, choose(FOLDERS)): 12,
            lambda: self.freeze(step): 4,
            lambda: self.restart_broker(choose([signal.SIGKILL, signal.SIGTERM])): 1.5,
            self.scale: 1,
            self.fill_disk: 1.5,
        }
        if self.random.random() < 0.15:
            self._have(choose([1, 2, 3]))
        if self.random.random() < 0.15:
            self.forget()
        self.random.choices(list(faults), faults.values())[0]()

    def check(self):
        """Compare what a read-committed subscriber sees with what `replay` gives."""
        self.feed.stop()
        wait_until(lambda: not self._restart_stopped() and self.app.lag() == 0, interval=0.3)
        posts = write_posts(self.app.folder / "posts.jsonl", self.feed.posts)
        found, expected = self.app.updates(), replayed(self.model, posts, *self.options)
        for author in self.feed.silenced & expected.keys():
            assert found[author].pop() is None
        if self.keyed:
            assert found == expected
        else:
            assert {k: len(v) for k, v in found.items()} == {k: len(v) for k, v in expected.items()}
            for author, updates in found.items():
                ours, theirs = json.loads(updates[-1]), json.loads(expected[author][-1])
                assert ours["evidence"] == theirs["evidence"]
                assert _chance_of_dog(ours) == pytest.approx(_chance_of_dog(theirs), abs=3e-4)
        assert set(map(bytes.decode, self.app.states())) == expected.keys() - self.feed.silenced
        changelog = self.app.cluster.changelog
        assert len(self.app.records(changelog)) < sum(map(len, found.values())), "never compacted"
        return len(self.feed.posts)

    def _start(self, name):
        command = [sys.executable, doomed.__file__, self.app.folder / f"{name}.orders"]
        options = *self.options, *self.app.hasten()
        self.workers[name] = self.app.worker(self.model, *options, state=name, command=command)

    def _have(self, workers):
        if len(self.workers) != workers:
            while len(self.workers) > workers:
                self.workers.pop(self.random.choice(sorted(self.workers))).stop()
            for name in sorted({*"abc"} - self.workers.keys())[: workers - len(self.workers)]:
                self._start(name)
            self._settle()

    def _choose(self):
        busy = wait_until(lambda: [n for n, w in self.workers.items() if (w.roles() or [0])[0]])
        return self.random.choice(sorted(busy))

    def _strike(self, blow, step):
        if step == "part recovered":  # a third worker may be given nothing to recover
            self._have(min(len(self.workers), 2))
        name = self._choose()
        if not step:
            time.sleep(self.random.random())
            self.workers[name].process.send_signal(blow)
            return name
        if step in doomed.STARTING:
            self.workers[name].stop()
            if step == "part recovered":
                shutil.rmtree(self.app.folder / name)
        orders = self.app.folder / f"{name}.orders"
        orders.with_suffix(".draft").write_text(f"{step}:{int(blow)}")
        orders.with_suffix(".draft").rename(orders)
        if step in doomed.STARTING:
            self._start(name)
        wait_until(lambda: not orders.exists())
        return name

    def _restart_broker(self, how, node):
        """Where there are others, they must carry on while it is away."""
        node = node or self.random.choice(self.nodes[1:] or self.nodes)
        node.stop(how)
        time.sleep(3 * self.random.random())
        if len(self.nodes) > 1 and self.keyed:
            self._settle()
        node.start()

    def _survived(self, fault):
        self._settle()
        self.faults[fault] += 1

    def _settle(self):
        """Wait until the workers own every partition, and have tallied some more in each."""
        wait_until(lambda: not self._restart_stopped() and self._count("owner") == 4, interval=0.2)
        self._await_ends(self.app.topic, beyond=1)
        self._await_ends(self.app.cluster.evidence, beyond=0)

    def _await_ends(self, topic, beyond):
        ends = self.app.ends(topic)

        def is_there():
            done = self.app.committed(ends)
            return all(done[each] >= end + beyond for each, end in ends.items())

        wait_until(lambda: not self._restart_stopped() and is_there(), interval=0.2)

    def _count(self, role):
        roles = [worker.roles() for worker in self.workers.values()]
        return all(roles) and sum(each[role == "standby"] for each in roles)

    def _restart_stopped(self):
        stopped = [name for name, worker in self.workers.items() if not worker.is_running()]
        for name in stopped:
            cause = self.workers[name].failure()
            assert _MAY_STOP.search(cause), self.workers[name].log
            self.stops[re.sub(r"\d+", "N", cause)] += 1
            self._start(name)
        return stopped


def _chance_of_dog(update):
    """Unlike the label, this cannot jump on rounding."""
    label, probability = update["labels"]["pet"].values()
    return probability if label == "dog" else 1 - probability
