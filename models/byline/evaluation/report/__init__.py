"""An evaluation as one HTML page, which loads nothing from elsewhere and names no author."""

import base64
from importlib import metadata
from typing import NamedTuple

import jinja2
import numpy as np

from byline.choices import Codec
from byline.evaluation import cells
from byline.evaluation.report import figures
from byline.evaluation.runs import equal_shares
from byline.evaluation.study import Study
from byline.evaluation.summary import Evaluation, Finding

_FEW_POSTS = 1, 10


class Confusion(NamedTuple):
    """A row for each true class that has authors: its name, its size, and where they were put."""

    posts: int | None
    rows: list[tuple[str, int, list[float]]]


def render(evaluation: Evaluation, studies: list[Study]) -> str:
    loader = jinja2.PackageLoader(__name__, "")
    pages = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    pages.filters["address"] = lambda svg: (
        "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
    )
    sections = [
        _section(each, evaluation.attributes[each.attribute.name], evaluation.codec)
        for each in studies
    ]
    return pages.get_template("page.html").render(
        evaluation=evaluation, sections=sections, cells=cells, version=metadata.version("byline")
    )


def _section(study: Study, finding: Finding, codec: Codec) -> dict[str, object]:
    curve, (fit, _, met) = finding.curves[codec], study.parts[0]
    few = [point.posts for point in curve if point.posts in _FEW_POSTS]
    drawn = {
        "quality": figures.quality(finding, codec),
        "authors": figures.single_authors(study, codec),
        "weights": figures.weights_met(met, fit) if len(met) else None,
        "limits": figures.limit_search(fit) if fit.searches else None,
    }
    confusions = []
    if study.attribute.classes:
        drawn["ranking"] = figures.ranking(curve)
        drawn["reliability"] = figures.reliability(study, codec, few)
        confusions = [_confusion(study, codec, length) for length in (few[-1], None)]
    else:
        drawn["estimates"] = figures.estimates(study, codec)
    return {"fit": fit, "name": study.attribute.name, "figures": drawn, "confusions": confusions}


def _confusion(study: Study, codec: Codec, length: int | None) -> Confusion:
    names, forecasts = [*study.attribute.classes, "(other)"], study.after(codec, length)
    truth = np.maximum(study.truth[forecasts.authors], -1).astype(int)
    authors = np.zeros((len(names), len(names) - 1))
    np.add.at(authors, (truth, forecasts.guesses.astype(int)), equal_shares(forecasts.authors))
    authors *= len(np.unique(forecasts.authors))
    rows = zip(names, authors.sum(axis=1), authors, strict=True)
    return Confusion(length, [(name, round(n), (row / n).tolist()) for name, n, row in rows if n])
