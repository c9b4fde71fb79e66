"""Runs in turns, and their costs as Markdown."""

from statistics import median

COSTS = "CPU, µs a post", "wall, µs a post", "MB"


def in_turns(runs, rounds):
    """Each run's costs, one from each round."""
    found = [[run() for run in runs.values()] for _ in range(rounds)]
    return dict(zip(runs, zip(*found, strict=True), strict=True))


def middle(costs, field):
    return median(getattr(cost, field) for cost in costs)


def spread(costs, field):
    """The median, and the range if there are several runs."""
    values = [getattr(cost, field) for cost in costs]
    extent = f" ({min(values):.2f} to {max(values):.2f})" if len(values) > 1 else ""
    return f"{median(values):.2f}{extent}"


def cells(costs):
    memory = middle(costs, "memory")
    return spread(costs, "cpu"), spread(costs, "wall"), f"{memory / 1e6:,.0f}" if memory else ""


def ratio(costs, others, field):
    return middle(costs, field) / middle(others, field)


def verdict(target, is_met):
    return f"{target}: {'met' if is_met else 'missed'}"


def head(title, note, *columns):
    print(f"\n### {title}\n\n{note}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*texts):
    print("|", " | ".join(texts), "|", flush=True)
