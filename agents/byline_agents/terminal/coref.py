"""The coreference experiment's results, for a terminal or a script."""

import json

from byline.coref.experiment import Result
from byline_agents.terminal.reports import say, stdout, table

_MEASURES = "MUC\nR", "MUC\nP", "MUC\nF", "B³\nR", "B³\nP", "B³\nF"


def show_table(results: dict[str, Result], labelled: list[str], mentions: int | None) -> None:
    several = len(labelled) > 1
    which = f"each of {len(labelled)} documents in turn" if several else labelled[0]
    say(f"Labelled: {f'the first {mentions:,} mentions of ' if mentions else ''}{which}", "bold")
    columns = ["system", *_MEASURES, *(["MUC F\nsd", "wins"] if several else [])]
    rows = table(*columns, numbers=range(1, len(columns)))
    rows.padding = 0, 0, 0, 1  # to fit 80 columns
    for column, title in zip(rows.columns, columns, strict=True):
        column.header = title
    for name, result in results.items():
        rows.add_row(name, *map(str, _figures(result).values()))
    stdout.print(rows)
    if several:
        say("Scores are means. A win is a choice at which MUC F is above the baseline's.")
    say("MUC rewards merging and B³ rewards singletons: compare with the first 3 rows.")


def show_json(results: dict[str, Result]) -> None:
    print(json.dumps({name: _figures(result) for name, result in results.items()}))


def _figures(result: Result) -> dict[str, float]:
    figures = {**result.scores._asdict(), "muc_f_sd": result.muc_f_sd, "wins": result.wins}
    return {name: round(value, 1) for name, value in figures.items() if value is not None}
