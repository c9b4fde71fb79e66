"""The inputs and models of the benchmark, each made when it is first asked for."""

import csv
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, cached_property
from statistics import mean

import numpy as np
from msgspec import structs

from benchmarks.files.engines import OURS
from benchmarks.stream.cases import Cache
from benchmarks.timing import cost_of
from byline.posts import plain
from byline.posts.batch import Post
from byline.text.scorer import Scorer

LENGTHS = 1, 10, 200  # posts seen


class Store(Cache):
    def __init__(self, folder, data, attribute):
        super().__init__(folder, data, attribute)
        self.attribute, self.out = attribute, self.folder / "authors.csv"
        self.writers = cache(lambda authors, total: set(self.authors_of(authors, total)))
        with (data / "labels.csv").open(newline="") as file:
            rows = [row for row in csv.DictReader(file) if row[attribute]]
        self._truth = {row["author"]: row[attribute] for row in rows}
        self.training, self.test = (
            [row["author"] for row in rows if row["split"] == split] for split in ("train", "test")
        )

    @property
    def size(self):
        return len(self.posts)

    def trainer(self, engine, authors, model):
        """The command that trains on some authors, from one plain file of the whole data set."""
        with (labels := self.folder / "known.csv").open("w", newline="") as file:
            known = ((author, self._truth[author]) for author in authors)
            csv.writer(file).writerows([("author", self.attribute), *known])
        return engine.train(self.file(0, self.size), labels, self.attribute, model)

    def model_of(self, engine):
        if engine is OURS:
            return self.model_path
        setting = "-".join(map(str, engine.peer.tuned.values()))
        if not (path := self.folder / f"{engine.title}-{setting}.model").exists():
            cost_of(self.trainer(engine, self.training, draft := path.with_suffix(".draft")))
            draft.rename(path)
        return path

    @cached_property
    def ten_attributes(self):
        """The model's attribute under ten names, each with weights and a state of its own."""
        (fit,), scorer = self.model.card.fits, self.model.scorer
        names = (f"{self.attribute}{number or ''}" for number in range(10))
        fits = [
            structs.replace(fit, attribute=structs.replace(fit.attribute, name=n)) for n in names
        ]
        scorer = Scorer(
            scorer.alphabet, scorer.style, scorer.vocabulary, np.tile(scorer.weights, 10)
        )
        model = replace(self.model, card=structs.replace(self.model.card, fits=fits), scorer=scorer)
        model.save(path := self.folder / "ten.byline")
        return path

    def labels(self):
        """What the last run wrote, by author."""
        with self.out.open(newline="") as file:
            next(rows := csv.reader(file))
            return {author: label for author, label, *_ in rows}

    def accuracy(self, engine, model, authors):
        """For each length, the mean over authors of the share of their runs labelled rightly."""
        seen, wanted = Counter(), set(authors)
        with (runs := self.folder / "runs.jsonl").open("wb") as file:
            for post in self.posts:
                if post.author in wanted and (rank := seen[post.author]) < LENGTHS[-1]:
                    seen[post.author] += 1
                    for length in LENGTHS:
                        name = f"{length} {rank // length} {post.author}"
                        file.write(plain.encode(Post(name, post.text, post.id)) + b"\n")
        cost_of(engine.replay(runs, model, self.out))
        marks = {length: defaultdict(list) for length in LENGTHS}
        for name, label in self.labels().items():
            length, _, author = name.split(" ", 2)
            marks[int(length)][author].append(label == self._truth[author])
        return [mean(map(mean, each.values())) for each in marks.values()]
