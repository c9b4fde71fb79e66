"""The demo's display: each address's label, as its sentences arrive."""

from typing import cast

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from byline.updates import Label, Update
from byline_agents.demo.addresses import Address
from byline_agents.terminal.reports import table

ATTRIBUTE = "era"
_BAR = 16
_OTHER_LINES = 9


class Board:
    def __init__(self, addresses: list[Address], expected: int) -> None:
        self._addresses, self._expected = addresses, expected
        self._heard: dict[str, list[Update]] = {address.name: [] for address in addresses}
        self.updates = 0

    @property
    def is_complete(self) -> bool:
        return self.updates >= self._expected

    def hear(self, updates: list[Update]) -> None:
        for update in updates:
            self._heard[update.author].append(update)
        self.updates += len(updates)

    def right_after(self, sentences: int) -> str:
        """How many addresses had the right label once that many sentences were read."""
        right = 0
        for address in self._addresses:
            heard = [each for each in self._heard[address.name] if int(each.post or 0) <= sentences]
            right += bool(heard) and _era(heard[-1]).label == address.era
        return f"{right} of {len(self._addresses)}"

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # Each president's first address, or as many of those as fit.
        firsts = list({each.president: each for each in reversed(self._addresses)}.values())[::-1]
        rows = table("address", "sentences", "label", "probability", "", "", numbers=(1, 3))
        for address in firsts[: max(console.height - _OTHER_LINES, 1)]:
            year, president, *_ = address.name.split("-")
            rows.add_row(f"{year} {president}", *self._cells(address))
        yield rows
        yield Text(f" {self.updates:,} updates on {len(self._addresses)} addresses", "dim")

    def _cells(self, address: Address) -> list[str | Text]:
        if not (heard := self._heard[address.name]):
            return ["0", " " * len("before 1914"), "", Text("·" * _BAR, "dim"), " "]
        latest = heard[-1]
        label = _era(latest)
        colour, tick = ("green", "✓") if label.label == address.era else ("red", "✗")
        filled = round((2 * label.probability - 1) * _BAR)
        bar = Text.assemble(("█" * filled, colour), ("·" * (_BAR - filled), "dim"))
        return [
            latest.post or "",
            label.label or "",
            f"{label.probability:.2%}",
            bar,
            Text(tick, colour),
        ]


def _era(update: Update) -> Label:
    return cast(Label, update.labels[ATTRIBUTE])
