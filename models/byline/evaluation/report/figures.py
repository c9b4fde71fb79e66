"""The report's figures. Users' text stays out of them: the page sets it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, FixedLocator, PercentFormatter

from byline.arrays import Ints, Singles
from byline.choices import Codec, Kind
from byline.evaluation.cells import main_measure
from byline.evaluation.measures import BINS
from byline.evaluation.point import Point
from byline.evaluation.report.drawing import BLUE, GREEN, GREY, INK, ORANGE, figure
from byline.evaluation.runs import equal_shares
from byline.evaluation.study import Study
from byline.evaluation.summary import LENGTHS, Finding
from byline.model import Fit

_COLOURS = {Codec.COMPACT: BLUE, Codec.RESERVOIR: ORANGE, Codec.EXACT: INK}
_SHOWN, _FOLLOWED = 12, 100  # single authors, and posts of each
_LEAST_IN_BIN = 5  # runs
_MOST_DOTS = 1500


@figure
def quality(axes: Axes, finding: Finding, codec: Codec) -> None:
    curve = finding.curves[codec]
    measure = main_measure(curve[0])
    for each, points in finding.curves.items():
        style = {"linewidth": 2, "marker": "o", "zorder": 3} if each is codec else {"linewidth": 1}
        _curve(axes, points, measure, each, _COLOURS[each], each is codec, **style)
    _curve(axes, curve, "baseline", "baseline", GREY, False, linestyle="--", linewidth=1)
    axes.set_ylabel(measure.replace("_", " "))
    if finding.kind is Kind.CLASSES:
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


@figure
def ranking(axes: Axes, curve: list[Point]) -> None:
    _curve(axes, curve, "balanced_accuracy", "balanced accuracy", BLUE, True, marker="o")
    _curve(axes, curve, "auc", "AUC", GREEN, True, marker="o")


def _curve(
    axes: Axes,
    points: list[Point],
    measure: str,
    name: str,
    colour: str,
    band: bool,
    **style: object,
) -> None:
    places, values = range(len(points)), np.array([getattr(p, measure) for p in points], float)
    axes.plot(places, values, color=colour, label=str(name))[0].set(**style)
    if band:
        low, high = np.array([p.bands.get(measure, (np.nan, np.nan)) for p in points]).T
        axes.fill_between(places, low, high, color=colour, alpha=0.14, linewidth=0)
    axes.set_xticks(places, [str(point.posts or "all") for point in points])
    axes.set_xlabel("posts seen")


@figure
def reliability(axes: Axes, study: Study, codec: Codec, lengths: Sequence[int | None]) -> None:
    blind = 1 / len(study.attribute.classes)
    axes.plot([blind, 1], [blind, 1], color=GREY, linestyle="--", linewidth=1, label="perfect")
    for length, colour in zip(lengths, (BLUE, GREEN), strict=False):
        forecasts = study.after(codec, length)
        right = forecasts.guesses == study.truth[forecasts.authors]
        shares, bins = equal_shares(forecasts.authors), forecasts.bins
        full = np.bincount(bins, minlength=BINS) >= _LEAST_IN_BIN
        size, said, was = (
            np.bincount(bins, shares * x, BINS)[full] for x in (1, forecasts.sureness, right)
        )
        axes.plot(
            said / size, was / size, color=colour, label=f"after {length} post{'s' * (length != 1)}"
        )
        axes.scatter(said / size, was / size, 8 + 220 * size, color=colour, zorder=3, clip_on=False)
    axes.set(xlabel="probability given", ylabel="share that were right")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


@figure
def estimates(axes: Axes, study: Study, codec: Codec) -> None:
    forecasts = study.after(codec, None)
    shown = slice(None, None, 1 + len(forecasts.authors) // _MOST_DOTS)
    truth, guesses = study.truth[forecasts.authors][shown], forecasts.guesses[shown]
    ends = [min(truth.min(), guesses.min()), max(truth.max(), guesses.max())]
    axes.plot(ends, ends, color=GREY, linestyle="--", linewidth=1, label="perfect")
    axes.scatter(truth, guesses, 12, color=BLUE, alpha=0.55, linewidths=0, label="an author")
    axes.set(xlabel="true value", ylabel="estimate after all posts")


def _prolific(posts: Ints, count: int) -> Ints:
    """Some authors at random, from those with posts enough to follow, or else with the most."""
    enough = np.clip(np.sort(posts)[-count:][0], 1, _FOLLOWED)
    return np.random.default_rng(0).permutation(np.flatnonzero(posts >= enough))[:count]


@figure
def single_authors(axes: Axes, study: Study, codec: Codec) -> None:
    """Authors are chosen whatever the model made of them, and evenly from two classes."""
    forecasts, classes = study.along(codec), study.attribute.classes
    posts = np.bincount(forecasts.authors, minlength=len(study.truth))
    posts[(study.truth < 0) & bool(classes)] = 0  # of a class that the model lacks
    sides = [posts * (study.truth == side) for side in (0, 1)] if len(classes) == 2 else [posts]
    for author in np.concatenate([_prolific(side, _SHOWN // len(sides)) for side in sides]):
        values = forecasts.values[forecasts.authors == author][:_FOLLOWED]
        truth = study.truth[author]
        if len(classes) == 2:
            path, colour = np.exp(values[:, 1]), ORANGE if truth else BLUE
        elif classes:
            path, colour = np.exp(values[:, int(truth)]), BLUE
        else:
            path, colour = values[:, 0] - truth, BLUE
        marker = "o" if len(path) == 1 else ""
        axes.plot(
            1 + np.arange(len(path)), path, color=colour, linewidth=1, alpha=0.7, marker=marker
        )
    axes.set(xlabel="posts seen", ylabel="probability" if classes else "estimate less true value")
    axes.set(xscale="log", xlim=(0.95, max(posts.max().clip(max=_FOLLOWED), 2) * 1.05))
    axes.xaxis.set_major_locator(FixedLocator(LENGTHS))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    if classes:
        axes.set_ylim(-0.02, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1))


@figure
def weights_met(axes: Axes, weights: Singles, fit: Fit) -> None:
    widest = 1.05 * max(float(np.abs(weights).max()), *fit.limits.values())
    counts, edges = np.histogram(weights, np.sinh(np.linspace(-1, 1, 82) * np.arcsinh(widest)))
    axes.set_xscale("asinh")
    powers = 10 ** np.arange(int(np.log10(widest)) + 1)
    axes.set_xticks([*-powers, 0, *powers])
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.stairs(counts / len(weights), edges, fill=True, color="#aab3c2")
    for codec, limit in fit.limits.items():
        style = "-" if codec is Codec.COMPACT else "--"
        axes.axvline(-limit, color=_COLOURS[codec], linestyle=style, linewidth=1.2)
        axes.axvline(
            limit,
            color=_COLOURS[codec],
            linestyle=style,
            linewidth=1.2,
            label=f"{codec}: m′ = {limit:g}",
        )
    axes.set(xlabel="weight", ylabel="share of n-grams met", yscale="log")
    axes.yaxis.set_major_formatter(
        lambda share, _: f"{100 * share:.10f}".rstrip("0").rstrip(".") + "%"
    )
    axes.minorticks_off()


@figure
def limit_search(axes: Axes, fit: Fit) -> None:
    for codec, attempts in fit.searches.items():
        limits, errors, _ = np.array(attempts).T
        axes.plot(limits, errors, color=_COLOURS[codec], label=str(codec))
        chosen = limits == fit.limits[codec]
        axes.scatter(limits[chosen], errors[chosen], 45, color=_COLOURS[codec], zorder=3)
    axes.set(
        xscale="log", xlabel="m′", ylabel="wrong labels" if fit.attribute.classes else "mean error"
    )
    axes.set_xticks(ticks := 2 ** np.arange(int(np.log2(limits.max())) + 1), list(map(str, ticks)))
    axes.minorticks_off()
    if fit.attribute.classes:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
