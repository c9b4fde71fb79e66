"""Evaluation from end to end, for the command and for Python alike."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

from byline.choices import Codec, Kind, Recipe, Views, Weak
from byline.errors import BylineError
from byline.evaluation import study
from byline.evaluation.summary import VERSION, Evaluation, finding_of
from byline.model import Model
from byline.posts.batch import Batch
from byline.training.learner import Advance
from byline.training.plan import Plan
from byline.truth import Truth, with_groups


@dataclass(frozen=True)
class Question:
    """What to evaluate: a model, or with `folds` a recipe. The model fills in what is not given."""

    model: Model | None = None
    folds: int | None = None
    attributes: Sequence[str] = ()
    group: str | None = None
    recipe: Recipe | None = None
    codec: Codec | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    weak: Weak | None = None
    views: Views = Views.RANDOM
    shares: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    min_probability: float | None = None
    moving_mean: int | None = None

    def answer(
        self,
        batches: Iterable[Batch],
        read_labels: Callable[[Sequence[str], Sequence[str]], Truth],
        report: BinaryIO | None,
        advance: Advance = lambda _: None,
    ) -> Evaluation:
        truth, groups = with_groups(read_labels, self._names(), self.group, not self.attributes)
        plan, name = self._plan(truth, groups), None
        if self.model and self.folds is None:
            model = self.model.amended(self.min_probability, self.moving_mean)
            name = self.model.name
            studies = study.of_model(batches, truth, model, groups)
        else:
            studies = study.of_recipe(batches, truth, plan, self.folds or 0, advance)
        findings = {each.attribute.name: finding_of(each) for each in studies}
        evaluation = Evaluation(
            VERSION, name, self.folds, self.group, plan.recipe, plan.codec, plan.policy, findings
        )
        if report:
            from byline.evaluation.report import render  # matplotlib is slow to load

            report.write(render(evaluation, studies).encode())
        return evaluation

    def _names(self) -> list[str]:
        if not (self.model or (self.folds is not None and self.attributes)):
            raise BylineError(
                "give a model to evaluate, or folds and an attribute to cross-validate"
            )
        attributes = self.model.attributes if self.model else ()
        known = {each.name.casefold(): each.name for each in attributes}
        if self.folds is None:
            if (
                self.recipe
                or self.kinds
                or self.weak
                or self.shares
                or self.views is not Views.RANDOM
            ):
                raise BylineError(
                    "a model's recipe, kinds, weak method and shares are settled; "
                    "to try others, give folds"
                )
            if strays := [name for name in self.attributes if name.casefold() not in known]:
                raise BylineError(
                    f"the model has no {strays[0]}; it has {', '.join(known.values())}"
                )
        return [known.get(name.casefold(), name) for name in self.attributes or known]

    def _plan(self, truth: Truth, groups: Mapping[str, str]) -> Plan:
        plan, kinds = Plan(), {name.casefold(): kind for name, kind in self.kinds.items()}
        if self.model:
            card = self.model.card
            plan = Plan(card.recipe, card.codec, card.policy)
            judged = (each for each in self.model.attributes if each.name in truth)
            kinds = {each.name.casefold(): each.kind for each in judged} | kinds
        return Plan(
            recipe=self.recipe or plan.recipe,
            codec=self.codec or plan.codec,
            policy=plan.policy.amended(self.min_probability, self.moving_mean),
            kinds=kinds,
            groups=groups,
            weak=self.weak or plan.weak,
            views=self.views,
            shares=self.shares,
        )
