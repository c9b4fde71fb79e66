"""A steady stream of posts, and a record of those that were committed."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from tests.support.synthetic import make_posts

AUTHORS = 2000


class Feed:
    """Keyed by author; or else unkeyed and keyed otherwise, in transactions of which some abort."""

    def __init__(self, app, seed, keyed):
        self.posts, self.silenced, self.turn = [], set(), threading.Lock()
        self._app, self._seed, self._keyed, self._over = app, seed, keyed, threading.Event()
        self._running = ThreadPoolExecutor(1).submit(self._run)

    def stop(self):
        self._over.set()
        self._running.result()

    def silence(self, author):
        """Once this returns, all that the author will ever post is on the topic."""
        with self.turn:
            self.silenced.add(author)
            assert self._producer.flush(120) == 0

    def _run(self):
        settings = (
            {"message.timeout.ms": 0} if self._keyed else {"transactional.id": self._app.name}
        )
        producer = self._producer = self._app.cluster.producer(settings)
        if not self._keyed:
            producer.init_transactions()
        draw = random.Random(self._seed)
        for turn in count():
            if self._over.wait(0.1):
                break
            posts = make_posts("new", AUTHORS, 20, seed=draw.random())
            with self.turn:
                posts = [post for post in posts if post["author"] not in self.silenced]
                self._send(posts, turn, aborts=not self._keyed and draw.random() < 0.2)
        assert producer.flush(120) == 0

    def _send(self, posts, turn, aborts):
        producer = self._producer
        if not self._keyed:
            producer.begin_transaction()
        for number, post in enumerate(posts):
            post["id"] += f"-{turn}"
            key = post["author"] if self._keyed else post["id"] if number % 2 else None
            producer.produce(self._app.topic, json.dumps(post), key)
        producer.poll(0)
        if aborts:
            producer.flush()
            producer.abort_transaction()
            return
        if not self._keyed:
            producer.commit_transaction()
        self.posts += posts
