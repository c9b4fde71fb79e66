"""The parts of the benchmark. Each prints a Markdown table, a row at a time."""

from statistics import median

from benchmarks.stream.cases import CASES, Size
from benchmarks.stream.engines import ENGINES

# How many times its posts per CPU second byline is to reach.
TARGETS = {"streams": 2, "streams-1s": 2, "quix": 5, "faust": 30}
MOST_P99 = 250  # milliseconds
_IDLE = 10  # seconds
_COSTS = "CPU, µs a post", "wall, µs a post", "posts a second", "broker's CPU, µs a post", "MB"
_OWN, _MILLION = CASES["own-keyed-plain"], CASES["million-keyed-plain"]


def throughput(bench, options):
    _compare(bench, options, "Throughput", ["byline", "streams"], CASES.values(), options.size)


def python(bench, options):
    size = options.size
    if not options.whole:
        size = Size(min(size.warm_up, options.prefix // 10), min(size.posts, options.prefix))
    cases = CASES.values() if options.whole else [_OWN, _MILLION]
    _compare(bench, options, "Python peers", ["byline", "quix", "faust"], cases, size)


def _compare(bench, options, title, engines, cases, size):
    _head(title, size, "case", "engine", *_COSTS, "its CPU over byline's", "target")
    for case in options.cases or cases:
        costs = bench.costs(options.engines or engines, case, size, options.rounds)
        for name, runs in costs.items():
            ratio = target = ""
            if name != "byline" and "byline" in costs:
                times = _median(runs, "cpu") / _median(costs["byline"], "cpu")
                ratio = f"{times:.2f}×"
                if name in TARGETS:
                    target = _verdict(f"{TARGETS[name]}×", times >= TARGETS[name])
            _row(_name(bench, case, size), ENGINES[name].title, *_cells(runs), ratio, target)


def latency(bench, options):
    """Every engine at half of the slowest one's peak, and then each other at half of its own."""
    engines = options.engines or ["byline", "streams"]
    size = Size(options.size.warm_up, min(options.size.posts, options.paced))
    columns = "posts a second", "updates timed", "p50, ms", "p99, ms", "worst, ms", "target"
    _head("Post to committed update", size, "case", "engine", *columns)
    for case in options.cases or [_MILLION, CASES["million-unkeyed-plain"]]:
        if options.rate:
            halves = dict.fromkeys(engines, options.rate)
        else:
            peaks = bench.costs(engines, case, options.size, 1)
            halves = {name: 0.5e6 / _median(runs, "wall") for name, runs in peaks.items()}
        least = min(halves.values())
        loads = [(name, least) for name in engines]
        loads += [(name, rate) for name, rate in halves.items() if rate > 1.1 * least]
        found = {load: [] for load in loads}
        for _ in range(options.other_rounds):
            for (name, rate), runs in found.items():
                runs.append(bench.delays(name, case, size, rate))
        rival = found.get(("streams", least))
        for (name, rate), runs in found.items():
            target, p99 = "", _median(runs, "p99")
            if name == "byline":
                target = _verdict(f"under {MOST_P99}", p99 < MOST_P99)
                if rival:
                    target += "; " + _verdict("no worse", p99 <= _median(rival, "p99"))
            load = f"{rate:,.0f}", f"{_median(runs, 'updates'):,.0f}"
            delays = (_spread(runs, field, 0) for field in ("p50", "p99", "worst"))
            _row(_name(bench, case, size), ENGINES[name].title, *load, *delays, target)


def publish(bench, options):
    size = options.size
    _head("Publishing", size, "command", *_COSTS[:-1], "target")
    worker = bench.costs(["byline"], _OWN, size, options.other_rounds)["byline"]
    runs = [bench.publishing(_OWN.authors, size.total) for _ in range(options.other_rounds)]
    is_faster = _median(runs, "wall") < _median(worker, "wall")
    _row("`publish`", *_cells(runs)[:-1], _verdict("faster than `worker`", is_faster))
    _row("`worker`", *_cells(worker)[:-1], "")


def floor(bench, options):
    _beside(bench, options, "The floor", "floor", [_OWN, CASES["own-keyed-v1.1"]])


def workers(bench, options):
    _beside(bench, options, "Two workers", "byline-2", [_MILLION])


def _beside(bench, options, title, other, cases):
    _head(title, options.size, "case", "engine", *_COSTS)
    for case in options.cases or cases:
        costs = bench.costs(["byline", other], case, options.size, options.other_rounds)
        for name, runs in costs.items():
            _row(_name(bench, case, options.size), ENGINES[name].title, *_cells(runs))


def scale(bench, options):
    size, fewer = options.size, _MILLION._replace(authors=_MILLION.authors // 10)
    tenth = size._replace(posts=size.posts // 10)
    _head("Ten times the posts, and the authors", size, "posts", "case", "engine", *_COSTS)
    for case, each in ((fewer, tenth), (fewer, size), (_MILLION, size)):
        costs = bench.costs(options.engines or ["byline"], case, each, options.other_rounds)
        for name, runs in costs.items():
            _row(f"{each.posts:,}", _name(bench, case, each), ENGINES[name].title, *_cells(runs))


def idle(bench, options):
    _head(f"Idle for {_IDLE} seconds", None, "engine", "share of a core", "broker's share")
    for name in options.engines or ["byline", "streams"]:
        shares = bench.idle(name, _OWN, options.size.warm_up, _IDLE)
        _row(ENGINES[name].title, *(f"{share:.1%}" for share in shares))


PARTS = {
    part.__name__: part
    for part in (throughput, python, latency, publish, floor, scale, workers, idle)
}


def _head(title, size, *columns):
    print(f"\n### {title}\n")
    if size:
        print(f"{size.posts:,} posts, after a warm-up of {size.warm_up:,}.\n")
    _row(*columns)
    _row(*["---"] * len(columns))


def _row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def _name(bench, case, size):
    authors = len(bench.cache.expected(case.authors, size.total).lasts)
    return f"{authors:,} authors, {case.keying}, {case.form}"


def _cells(runs):
    rate, memory = 1e6 / _median(runs, "wall"), _median(runs, "memory")
    times = _spread(runs, "cpu"), _spread(runs, "wall")
    return *times, f"{rate:,.0f}", _spread(runs, "broker"), f"{memory:,.0f}"


def _median(runs, field):
    return median(getattr(run, field) for run in runs)


def _spread(runs, field, places=1):
    """The median, and the range if there are several runs."""
    values = [getattr(run, field) for run in runs]
    middle, low, high = (f"{pick(values):,.{places}f}" for pick in (median, min, max))
    return f"{middle} ({low} to {high})" if len(runs) > 1 else middle


def _verdict(target, is_met):
    return f"{target}: {'met' if is_met else 'missed'}"
