"""Whether a new model may replace the one in use: a contest on authors that neither has met."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from byline.arrays import Floats
from byline.choices import Codec
from byline.evaluation.judges import LEAST_JUDGES, LEAST_LABELLED
from byline.evaluation.study import Study, of_sample
from byline.model import Fit, Model
from byline.training.sample import Sample
from byline.truth import Truth

_LENGTHS = 1, 5, 10, None  # of the runs of posts that are judged
_STANDARD_ERRORS = 2


class Verdict(NamedTuple):
    passed: bool
    reason: str
    waived: bool = False


def contest(
    challenger: Model, holder: Model | None, judges: Sample, truth: Truth, authors: Collection[str]
) -> Verdict:
    """`authors` are all who have posts.

    The challenger must err no more in all, and not clearly more on any one attribute.
    """
    if useless := _useless(challenger, holder):
        return Verdict(False, f"it would give every author the same {useless}; label more")
    if not holder:
        return Verdict(True, "it is the first, so the test is waived, and it settles the classes")
    panels = {name: len(labels.keys() & judges.names) for name, labels in truth.items()}
    testable = {name: truth[name] for name in truth if panels[name] >= LEAST_JUDGES}
    new_errors, old_errors = (
        {study.attribute.name: _errors(study) for study in of_sample(judges, testable, model)}
        for model in (challenger, holder)
    )
    notes, losses, is_clearly_worse = [], [], False
    for new, old in zip(challenger.card.fits, holder.card.fits, strict=True):
        name = new.attribute.name
        count, panel = len(truth[name].keys() & authors), panels[name]
        if name in testable:
            ours, theirs = new_errors[name], old_errors[name]
            losses.append(np.mean(excess := ours - theirs))
            is_clearly_worse |= losses[-1] > _STANDARD_ERRORS * excess.std(ddof=1) / panel**0.5
            notes.append(
                f"on {panel} held-out authors its error in {name} is {_shown(ours, new)}, "
                f"against {_shown(theirs, old)} for {holder.name}"
            )
            continue
        lack = f"{name} has {count} labelled authors, under {LEAST_LABELLED}"
        if count >= LEAST_LABELLED:
            lack = f"{name} has only {panel} authors to spare that {holder.name} has not met"
        # A weak method has read most authors' posts, so more labels may never give any judges.
        before = sum(old.authors)
        if before >= LEAST_LABELLED and not (old.unlabelled and count > before):
            remedy = "label new authors, or use `byline models push`"
            return Verdict(False, f"{lack}, and {holder.name} learnt from {before:,}; {remedy}")
        notes.append(f"{lack}, so its test is waived")
    passed = bool(sum(losses) <= 0 and not is_clearly_worse)
    return Verdict(passed, "; ".join(notes), waived=len(losses) < len(notes))


def _useless(challenger: Model, holder: Model | None) -> str:
    """Posts are weighed only once, so a model that learns nothing from them would waste them."""
    flat = challenger.flat
    if len(flat) < len(challenger.attributes):
        flat = flat - holder.flat if holder else set()
    return " and ".join(sorted(flat))


def _errors(study: Study) -> Floats:
    """Each judge's share of wrong labels, or mean error in a number's units, over run lengths."""
    means = np.full((len(_LENGTHS), len(study.truth)), np.nan)
    for row, length in zip(means, _LENGTHS, strict=True):
        said = study.after(Codec.EXACT, length)
        gaps = np.abs(said.guesses - study.truth[said.authors]) / study.attribute.unit
        totals = np.bincount(said.authors, gaps if said.is_number else gaps > 0, len(row))
        runs = np.bincount(said.authors, minlength=len(row))
        np.divide(totals, runs, out=row, where=runs > 0)
    errors: Floats = np.nanmean(means[:, ~np.isnan(study.truth)], axis=0)
    return errors


def _shown(errors: Floats, fit: Fit) -> str:
    mean = errors.mean() * fit.attribute.unit
    return f"{mean:.2%}" if fit.attribute.classes else f"{mean:.4g}"
