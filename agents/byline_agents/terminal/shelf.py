"""The models topic, laid out for a terminal."""

from datetime import datetime

import msgspec

from byline_agents.shelf.shelf import Shelf
from byline_agents.terminal.reports import printable, stdout, table


class Row(msgspec.Struct):
    model: str
    status: str
    time: datetime
    by: str
    bytes: int
    layout: str


def rows_of(shelf: Shelf) -> list[Row]:
    current = shelf.current()
    status = dict.fromkeys(shelf.withdrawn, "withdrawn") | dict.fromkeys(shelf.refused, "refused")
    status |= {current.name: "current"} if current else {}
    return [
        Row(
            each.model,
            status.get(each.model, "earlier"),
            time,
            each.by,
            each.size,
            str(each.layout),
        )
        for each, _, time in shelf.entries
    ]


def show(rows: list[Row]) -> None:
    shown = table("model", "status", "time (UTC)", "by", "MB", "layout", numbers=(4,))
    for column in shown.columns[:-1]:
        column.no_wrap = True
    for row in rows:
        time, size = f"{row.time:%Y-%m-%d %H:%M}", f"{row.bytes / 1e6:.1f}"
        cells = map(printable, (row.model, row.status, time, row.by, size, row.layout))
        shown.add_row(*cells, style="bold" if row.status == "current" else None)
    stdout.print(shown)
