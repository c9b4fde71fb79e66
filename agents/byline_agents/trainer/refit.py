"""One refit: read the labels and the posts, fit a model, and publish it if it is no worse."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from byline import model_file
from byline.cautions import cautions, silences
from byline.choices import Codec, Weak
from byline.errors import BylineError
from byline.evaluation.contest import Verdict, contest
from byline.evaluation.judges import by_lot, panel_among
from byline.model import Model
from byline.posts.batch import Batch
from byline.state.layout import Layout
from byline.training.plan import Plan
from byline.training.sample import LEAST_EACH, MOST_IN_ALL
from byline.training.train import fit
from byline.truth import Truth, with_groups
from byline_agents.kafka.cluster import Cluster
from byline_agents.kafka.topics import AFRESH
from byline_agents.kafka.truth import Known, read_known
from byline_agents.kafka.values import Values
from byline_agents.shelf.shelf import Shelf
from byline_agents.trainer import metrics
from byline_agents.trainer.history import NothingYetError, history

log = logging.getLogger("byline")

MOST_KNOWN = MOST_IN_ALL // LEAST_EACH  # authors; more would outgrow the sample's bound


@dataclass(frozen=True)
class Refit:
    cluster: Cluster
    topic: str
    archives: Sequence[Path]
    plan: Plan
    attributes: Sequence[str] = ()
    group: str | None = None
    codec: Codec | None = None
    values: Values = field(default_factory=Values)

    def run(self, check: Callable[[], None]) -> bool:
        """Whether a model was published. `check` is called often, and raises to give up."""
        # 1. Learn what the model must fit, and what is known.
        shelf = Shelf(self.cluster)
        holder = shelf.current()
        layout = shelf.layout or (holder.layout() if holder else None)
        known = read_known(self.cluster)
        truth, plan = self._task(known, layout)
        # 2. Fit, without the authors who will judge.
        sample = plan.gather(self._posts(check), truth)
        for name, labels in truth.items():
            metrics.LABELS.labels(name).set(len(labels.keys() & sample.names))
        panel = panel_among(sample.names, truth, plan, holder)
        held_out, judges = (np.array([name in some for name in sample.names]) for some in panel)
        saved = model_file.dumps(fit(sample.of(~held_out), truth, plan, lambda share: check()))
        model = model_file.loads(saved)
        _describe(model)
        # 3. Judge, unless something else settles it.
        check()
        shelf = Shelf(self.cluster)
        if (current := shelf.current(holder)) is not holder:
            raise BylineError(f"the model on {self.cluster.models} changed during this fit")
        if current and model.name == current.name:
            verdict = Verdict(False, "it is the current model")
        elif model.name in shelf.withdrawn:
            verdict = Verdict(False, "it was rolled back")
        else:
            verdict = contest(model, holder, sample.of(judges), truth, set(sample.names))
        if verdict.passed and verdict.waived and shelf.rolled_back_after(known.changed):
            verdict = Verdict(False, "it is untested, and no label has changed since the rollback")
        # 4. Publish, or say why not.
        if verdict.passed:
            shelf.push(saved, model, "trainer")
            current = model
        outcome = "published" if verdict.passed else "did not publish"
        log.info("%s model %s: %s", outcome, model.name, verdict.reason)
        metrics.MODEL.info({"model": current.name} if current else {})
        return verdict.passed

    def _task(self, known: Known, layout: Layout | None) -> tuple[Truth, Plan]:
        metrics.BAD_LABELS.set(len(known.faults))
        if known.faults:
            log.warning(
                "%d bad labels are left out; the first: %s", len(known.faults), known.faults[0]
            )
        if not known.facts:
            raise NothingYetError(
                f"{self.cluster.truth} has no labels; `byline publish --labels` adds some"
            )
        if len(known.facts) > MOST_KNOWN:
            log.warning("using %d of %d labelled authors", MOST_KNOWN, len(known.facts))
            drawn = by_lot(list(known.facts))[:MOST_KNOWN]
            known = Known({author: known.facts[author] for author in drawn}, [])
        truth, groups = with_groups(known.truth, self._names(known, layout), self.group)
        if empty := [name for name, labels in truth.items() if not labels]:
            asker = f"application {self.cluster.app}" if layout else "--attribute"
            raise BylineError(
                f"{asker} needs labels for {empty[0]}, but {self.cluster.truth} has only "
                f"{', '.join(known.names[:20])}; publish some"
            )
        if self.group and not groups:
            raise BylineError(
                f"no author on {self.cluster.truth} has a {self.group}; check --group"
            )
        if layout and self.codec not in (None, layout.codec):
            raise self._settled(layout)
        codec = layout.codec if layout else self.codec or Codec.COMPACT
        return truth, replace(self.plan, codec=codec, groups=groups, layout=layout, roomy=True)

    def _names(self, known: Known, layout: Layout | None) -> Sequence[str]:
        if layout:
            names = [attribute.name for attribute in layout.attributes]
            if {*map(str.casefold, self.attributes or names)} != {*map(str.casefold, names)}:
                raise self._settled(layout)
            return names
        names = [name for name in known.names if name.casefold() != (self.group or "").casefold()]
        if not self.attributes and len(names) != 1:
            raise BylineError(
                f"{self.cluster.truth} has {', '.join(known.names[:20])}; "
                "name those to learn with --attribute"
            )
        return self.attributes or names

    def _settled(self, layout: Layout) -> BylineError:
        return BylineError(
            f"application {self.cluster.app} is for {layout}, which --attribute and --codec "
            f"cannot change; leave them out, or {AFRESH}"
        )

    def _posts(self, check: Callable[[], None]) -> Iterator[Batch]:
        for posts in history(self.cluster, self.topic, self.archives, self.values):
            check()
            metrics.POSTS.inc(len(posts))
            if len(posts):
                yield posts


def _describe(model: Model) -> None:
    for each in model.card.fits:
        teachers = f"{sum(each.authors)} labelled authors"
        if each.weak is not Weak.NONE:
            teachers += f" and {each.unlabelled:,} unlabelled, by the {each.weak} method"
        log.info("fitted %s to %s", each.attribute, teachers)
        for caution in cautions(each, model):
            log.warning("%s: %s", each.attribute.name, caution)
    for silence in silences(model):
        log.warning("%s", silence)
