"""Which unlabelled authors are most worth labelling next.

Authors who write alike are taken to have like labels. Each pick is the author whose label would
remove the most doubt about all the others, given the labelled and the earlier picks. That favours
a typical author of a kind that has no label yet, over an odd one that is merely hard to place.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from byline.arrays import Flags, Floats
from byline.choices import Kind, Recipe
from byline.errors import BylineError
from byline.posts.batch import Batch
from byline.training.few.spectral import Spectral
from byline.training.few.usage import Usage, spread
from byline.training.gathering import gather
from byline.training.kinds import kind_of
from byline.training.train import corpus_of
from byline.truth import Truth, with_groups
from byline.weak.base import Known

MOST = 500  # suggestions at a time
_NOISE = 0.5  # in a label, beside an author's likeness of 2 to themselves
_SETTLED = 0.25  # the weight of an author whose class is plain; a doubtful one has 1 more


def truth_for(
    read: Callable[[Sequence[str], Sequence[str]], Truth] | None, attributes: Sequence[str]
) -> Truth:
    """The labels so far, of which there may be none."""
    return with_groups(read, attributes, None)[0] if read else {name: {} for name in attributes}


def suggest(batches: Iterable[Batch], truth: Truth, count: int) -> list[str]:
    """The best first. An author with a label for any attribute counts as labelled."""
    if not 1 <= count <= MOST:
        raise BylineError(f"ask for 1 to {MOST} authors, not {count:,}")
    known = set[str]().union(*truth.values())
    sample = gather(batches, known, wants_others=lambda met: True)
    if known.issuperset(sample.names):
        raise BylineError("every author of these posts has a label; add other authors' posts")
    labelled = np.array([name in known for name in sample.names])
    usage = Usage.of(corpus_of(sample, Recipe.WINDOWS, 1), labelled)
    names = [sample.names[author] for author in usage.authors]
    with threadpool_limits(1):
        spectral = Spectral(usage)
        doubts = [_doubt(spectral, names, name, labels) for name, labels in truth.items()]
        weights = _SETTLED + np.max([np.zeros(len(names)), *doubts], axis=0)
        picks = _picks(spectral, labelled[usage.authors], weights, count)
    return [names[pick] for pick in picks]


def _doubt(spectral: Spectral, authors: list[str], name: str, labels: Mapping[str, str]) -> Floats:
    """From 0 to 1: how near each author is to a border between classes, if any can be drawn."""
    found = np.array([labels.get(author, "") for author in authors])
    classes = np.setdiff1d(found, [""])
    if len(classes) < 2 or all(found) or kind_of(name, labels) is Kind.NUMBER:
        return np.zeros(len(authors))
    known = Known(1 * (found[:, None] == classes), 1 * (found == ""))
    means = spectral.usage.frequencies @ spectral.teach(known, None).weights
    second, first = np.sort(means, axis=1)[:, -2:].T
    doubt: Floats = np.exp(-(((first - second) / spread(means)) ** 2))
    return doubt


def _picks(spectral: Spectral, labelled: Flags, weights: Floats, count: int) -> list[int]:
    """Greedily lessen the weighted variance of a Gaussian process over the authors."""
    kernel, trust = spectral.ridge.kernel, spectral.usage.trust
    sizes, noise = np.sqrt(np.maximum(kernel.diagonal(), 1e-9)), _NOISE / trust
    # Were likeness on the axes linear, one end would speak for the other, and go unlabelled.
    unsure = kernel / sizes / sizes[:, None] + np.exp(2 * spectral.places @ spectral.places.T - 2)
    seen = unsure[labelled]
    unsure -= seen.T @ np.linalg.solve(seen[:, labelled] + np.diag(noise[labelled]), seen)
    free, picks = ~labelled, list[int]()
    for _ in range(min(count, free.sum())):
        gains = np.einsum("j,ji,ji->i", weights * trust, unsure, unsure)
        picks.append(
            pick := int(np.argmax(np.where(free, gains / (unsure.diagonal() + noise), -1)))
        )
        unsure -= np.outer(unsure[pick], unsure[pick] / (unsure[pick, pick] + noise[pick]))
        free[pick] = False
    return picks
