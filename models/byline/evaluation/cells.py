"""Measures as text, for the terminal and the report."""

from typing import NamedTuple

from byline.evaluation.point import Point

_TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "calibration_error": "calibration error",
    "labelled": "given a label",
    "accuracy_if_labelled": "of those, right",
    "mean_error": "mean error",
    "baseline": "baseline",
}
COVERAGE = "labelled", "accuracy_if_labelled"


class Cell(NamedTuple):
    value: str
    band: str


def titles(curve: list[Point]) -> dict[str, str]:
    """The measures that a curve has, and what people call them. Full coverage goes unsaid."""
    had = (name for name in _TITLES if any(getattr(point, name) is not None for point in curve))
    is_full = all(point.labelled is None or point.labelled > 0.9995 for point in curve)
    return {name: _TITLES[name] for name in had if not (is_full and name in COVERAGE)}


def main_measure(point: Point) -> str:
    return "accuracy" if point.mean_error is None else "mean_error"


def cell(point: Point, measure: str) -> Cell:
    """A measure and its band.

    >>> cell(Point(1, 9, accuracy=0.8321, bands={"accuracy": (0.81, 0.85)}), "accuracy")
    Cell(value='83.2%', band='81.0–85.0')
    """
    if (value := getattr(point, measure)) is None:
        return Cell("", "")
    low, high = point.bands.get(measure, (value, value))
    if point.mean_error is not None:
        shown, unit = (amount(each) for each in (value, low, high)), ""
    elif measure in ("auc", "calibration_error"):
        shown, unit = (f"{each:.3f}" for each in (value, low, high)), ""
    else:
        shown, unit = (f"{100 * each:.1f}" for each in (value, low, high)), "%"
    middle, *ends = shown
    return Cell(middle + unit, "–".join(ends) if low < high else "")


def amount(number: float) -> str:
    """To three significant digits, or all its whole ones.

    >>> [amount(each) for each in (0.012345, 7.5, 123456.7)]
    ['0.0123', '7.50', '123,457']
    """
    return f"{number:,.0f}" if 99.95 <= abs(number) < 1e12 else f"{number:#.3g}"


def departure(labels: float | None, gap: float) -> str:
    """How a codec differs from the exact one."""
    if labels is None:
        return f"differs from exact by {amount(gap)} on average"
    return f"differs from exact in {labels:.2%} of labels, and by {gap:.3f} in probability"
