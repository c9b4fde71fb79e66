"""The labeller: what `byline replay` does, for posts that a program has in hand."""

from collections.abc import Iterator, Mapping
from typing import Any

from byline.choices import Codec, Emit, choice
from byline.interface.models import load
from byline.interface.posts import AnyPosts, File, Intake
from byline.model import Model
from byline.replay import InMemory, Replay
from byline.results import arrow_schema
from byline.summary.summary import Summary
from byline.updates import Standing, Update


class Labeller(Mapping[str, Standing]):
    """Labels the authors of the posts that it is given, and maps each to how they stand.

    Settings that are None are the model's. With `emit` None, `update` makes no updates.
    """

    def __init__(
        self,
        model: Model | File,
        *,
        codec: str | None = None,
        emit: str | None = Emit.CHANGES,
        min_probability: float | None = None,
        moving_mean: int | None = None,
    ) -> None:
        model = model if isinstance(model, Model) else load(model)
        self._states, self._intake = InMemory(), Intake()
        self._due: list[Update] = []
        self._replay = Replay(
            model.amended(min_probability, moving_mean),
            choice(Codec, codec or model.card.codec),
            choice(Emit, emit) if emit else None,
            self._states,
        )

    def update(self, posts: AnyPosts) -> list[Update]:
        """Count more posts, and return the updates that a worker would send for them."""
        for batch in self._intake.batches(posts):
            self._due += self._replay.update(batch)  # kept, in case a later batch is bad
        due, self._due = self._due, []
        return due

    def __getitem__(self, author: str | int) -> Standing:
        """An author none of whose n-grams is known has no labels, and evidence 0."""
        name = str(author)
        if (key := name.encode(errors="surrogatepass")) not in self._states:
            raise KeyError(author)
        return self._replay.tally.standing(name, self._states[key]) or Standing(name, {}, 0)

    def __iter__(self) -> Iterator[str]:
        return map(bytes.decode, self._states)

    def __len__(self) -> int:
        return len(self._states)

    def summary(self) -> Summary:
        """Each label's share of the authors so far, as `byline replay --summary` gives it."""
        return self._replay.summary()

    def to_arrow(self) -> Any:
        """A PyArrow table with a row for each author, in the columns of `byline replay --out`."""
        import pyarrow as pa

        schema = arrow_schema(self._replay.header)
        chunks = [pa.record_batch(columns, schema=schema) for columns in self._replay.results()]
        return pa.Table.from_batches(chunks, schema)

    def to_pandas(self) -> Any:
        """The same rows as a pandas data frame."""
        return self.to_arrow().to_pandas()
