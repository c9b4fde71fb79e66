"""Text, tables and updates, laid out for a terminal."""

from collections.abc import Container

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from byline.updates import Estimate, Label, Update

stdout = Console(markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that it cannot drive the terminal."""
    return "".join(
        char if char.isprintable() or char == "\u200d" else ascii(char)[1:-1] for char in text
    )


def table(*columns: str, numbers: Container[int]) -> Table:
    """An empty table; the columns at `numbers` are aligned right."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for place, name in enumerate(columns):
        justify = "right" if place in numbers else "left"
        result.add_column(printable(name), justify=justify, overflow="fold")  # type: ignore[arg-type]
    return result


def show_updates(updates: list[Update]) -> None:
    for update in updates:
        line = Text(f"{printable(update.author):<22}", "bold")
        for name, label in update.labels.items():
            line.append(printable(f" {describe(name, label)} "), "not bold")
        line.append(
            printable(f" {update.evidence:>7,} n-grams  {update.time or ''}"), "dim not bold"
        )
        stdout.print(line, soft_wrap=True)


def describe(name: str, label: Label | Estimate) -> str:
    if isinstance(label, Estimate):
        return f"{name} = {label.value:.12g}"
    return f"{name} = {label.label or '(no label)'} {label.probability:7.2%}"


def say(line: str, style: str | None = None) -> None:
    stdout.print(printable(line), style=style, soft_wrap=True)
