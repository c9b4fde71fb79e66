"""Whether a new model may replace the one in use: a contest on authors that neither has met."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from byline.arrays import Floats
from byline.choices import Codec
from byline.evaluation.study import of_sample
from byline.model import Fit, Model
from byline.strings import Strings
from byline.training.sample import Sample
from byline.training.task import FEW
from byline.truth import Truth

LEAST_JUDGES, _MOST_JUDGES, _ONE_IN = 10, 200, 5
_LENGTHS = 1, 5, 10, None  # of the runs of posts that are judged
_STANDARD_ERRORS = 2


class Verdict(NamedTuple):
    passed: bool
    reason: str


def judges_among(
    authors: list[str], truth: Truth, groups: Mapping[str, str], holder: Model | None
) -> set[str]:
    """The authors to hold out: a fifth of an attribute's labelled, unless these are few.

    The holder has met none of them, nor of their groups. So last time's judges can serve again.
    """
    met = np.isin(Strings.of(authors).hashes(), holder.trained_on if holder else [])
    members, tainted = defaultdict[str, set[str]](set), set[str]()
    for author, is_met in zip(authors, met.tolist(), strict=True):
        members[group := groups.get(author, author)].add(author)
        if is_met:
            tainted.add(group)
    free, judges = sorted(members.keys() - tainted), set[str]()
    lots = np.argsort(Strings.of(free).hashes()).tolist()
    for labels in truth.values():
        if len(labelled := labels.keys() & authors) >= FEW:
            room = min(len(labelled) // _ONE_IN, _MOST_JUDGES)
            for circle in (members[free[lot]] for lot in lots):
                if 0 < (size := len(circle & labelled)) <= room:
                    judges |= circle
                    room -= size
    return judges


def contest(
    challenger: Model, holder: Model | None, judges: Sample, truth: Truth, authors: Collection[str]
) -> Verdict:
    """`authors` are all who have posts.

    The challenger must err no more in all, and not clearly more on any one attribute.
    """
    if useless := _useless(challenger, holder):
        return Verdict(False, f"it would give every author the same {useless}; label more")
    if not holder:
        return Verdict(True, "it is the first")
    notes, losses, is_clearly_worse = [], [], False
    for new, old in zip(challenger.card.fits, holder.card.fits, strict=True):
        labels = truth[name := new.attribute.name]
        count, panel = len(labels.keys() & authors), len(labels.keys() & judges.names)
        if count < FEW:
            notes.append(f"{name} has {count} labelled authors, under {FEW}, so its test is waived")
        elif panel < LEAST_JUDGES:
            unmet = f"{name} has only {panel} labelled authors that {holder.name} has not met"
            if sum(old.authors) >= FEW:
                return Verdict(False, f"{unmet}, and a test needs {LEAST_JUDGES}; label more")
            notes.append(f"{unmet}, which had under {FEW} labels, so its test is waived")
        else:
            ours = _errors(judges, labels, challenger, new)
            theirs = _errors(judges, labels, holder, old)
            losses.append(np.mean(excess := ours - theirs))
            is_clearly_worse |= losses[-1] > _STANDARD_ERRORS * excess.std(ddof=1) / panel**0.5
            notes.append(
                f"on {panel} held-out authors its error in {name} is {_shown(ours, new)}, "
                f"against {_shown(theirs, old)} for {holder.name}"
            )
    return Verdict(bool(sum(losses) <= 0 and not is_clearly_worse), "; ".join(notes))


def _useless(challenger: Model, holder: Model | None) -> str:
    """Posts are weighed only once, so a model that learns nothing from them would waste them."""
    flat = challenger.flat
    if len(flat) < len(challenger.attributes):
        flat = flat - holder.flat if holder else set()
    return " and ".join(sorted(flat))


def _errors(judges: Sample, labels: Mapping[str, str], model: Model, fit: Fit) -> Floats:
    """Each judge's share of wrong labels, or mean error in a number's units, over run lengths."""
    study = of_sample(judges, labels, model, fit)
    means = np.full((len(_LENGTHS), len(judges.names)), np.nan)
    for row, length in zip(means, _LENGTHS, strict=True):
        said = study.after(Codec.EXACT, length)
        gaps = np.abs(said.guesses - study.truth[said.authors]) / fit.attribute.unit
        totals = np.bincount(said.authors, gaps if said.is_number else gaps > 0, len(row))
        runs = np.bincount(said.authors, minlength=len(row))
        np.divide(totals, runs, out=row, where=runs > 0)
    errors: Floats = np.nanmean(means[:, ~np.isnan(study.truth)], axis=0)
    return errors


def _shown(errors: Floats, fit: Fit) -> str:
    mean = errors.mean() * fit.attribute.unit
    return f"{mean:.2%}" if fit.attribute.classes else f"{mean:.4g}"
