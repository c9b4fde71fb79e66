"""Curves of quality, laid out for a terminal."""

from typing import TYPE_CHECKING

from rich.text import Text

from byline.evaluation.cells import COVERAGE, cell, departure, main_measure, titles
from byline.evaluation.point import Point
from byline_agents.terminal.reports import say, stdout, table

if TYPE_CHECKING:
    from byline.evaluation.summary import Evaluation, Finding


def show_evaluation(evaluation: "Evaluation") -> None:
    subject = f"Model {evaluation.model}" if evaluation.model else f"The {evaluation.recipe} recipe"
    say(f"{subject}, in the {evaluation.codec} codec; under each figure is its 95% band", "bold")
    for name, finding in evaluation.attributes.items():
        stdout.print()
        say(name, "bold")
        say(evaluation.scope(name))
        curve = finding.curves[evaluation.codec]
        columns = titles(curve)
        coverage = {measure: columns.pop(measure) for measure in COVERAGE if measure in columns}
        show_curve(curve, columns, bands=True)
        guess = "commonest class" if finding.classes else "mean"
        say(f"The baseline is the training authors' {guess}.")
        stdout.print()
        if coverage:
            show_curve(curve, coverage, bands=True)
            say("A label needs a known n-gram, and any minimum probability.")
            stdout.print()
        _show_codecs(finding)


def show_curve(curve: list[Point], columns: dict[str, str], bands: bool) -> None:
    """`columns` has a title for each measure to show."""
    names = ["posts seen", "authors", *columns.values()]
    rows = table(*names, numbers=range(len(names)))
    if bands:  # to fit 80 columns
        rows.padding = 0, 0, 0, 1
        for column, name in zip(rows.columns, names, strict=True):
            column.header = "\n".join(name.rsplit(" ", 1))
    for point in curve:
        cells = [cell(point, measure) for measure in columns]
        texts = [
            Text.assemble(value, (f"\n{band}" if bands else "", "dim")) for value, band in cells
        ]
        rows.add_row(str(point.posts or "all"), f"{point.authors:,}", *texts)
    stdout.print(rows)


def _show_codecs(finding: "Finding") -> None:
    rows = table("posts seen", *finding.curves, numbers=range(4))
    for points in zip(*finding.curves.values(), strict=True):
        cells = [cell(point, main_measure(point)) for point in points]
        texts = [Text.assemble(value, (f" {band:>10}", "dim")) for value, band in cells]
        rows.add_row(str(points[0].posts or "all"), *texts)
    stdout.print(rows)
    for codec, difference in finding.against_exact.items():
        say(f"{codec.capitalize()} {departure(difference.labels, difference.gap)}.")
