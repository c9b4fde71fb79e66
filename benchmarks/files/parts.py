"""The parts of the benchmark. Each prints a Markdown table."""

import json
import os
import time
from functools import cache, partial
from operator import itemgetter

import msgspec
import pandas as pd

import byline
from benchmarks.files import job
from benchmarks.files.engines import FASTTEXT, OURS, PEERS, SKLEARN
from benchmarks.files.store import LENGTHS
from benchmarks.files.tables import COSTS, cells, head, in_turns, middle, ratio, row, verdict
from benchmarks.timing import Cost, cost_of
from tests.support.application import BYLINE

LABELLING = {FASTTEXT: 5, SKLEARN: 8}  # times a peer's posts per CPU second
TRAINING, TEN_ATTRIBUTES = 2, 1.5
HELP, SMALL = 0.2, 1.5  # seconds
_OWN, _MILLION = 0, 10**6
_FEW, _BATCH = 100, 10_000  # posts
_RATIOS = "its CPU over byline's", "its wall", "target"
_ACCURACIES = [f"accuracy, {length} post{'s' * (length > 1)}" for length in LENGTHS]


def labelling(store, options):
    note = "Whole commands. A run on fewer posts than the most has its start taken off."
    head("Labelling a file", note, "input", "engine", "posts", *COSTS, *_RATIOS)
    whole, prefix = options.posts, min(options.prefix, options.posts)
    for authors, form in ((_OWN, "plain"), (_MILLION, "plain"), (_OWN, "v1.1")):
        most = whole if form == "plain" else prefix
        sizes = {OURS: most, FASTTEXT: most, SKLEARN: most if options.whole else prefix}
        runs = {}
        for engine, posts in sizes.items():
            start = _start(store, engine) if posts < whole else None
            runs[engine] = partial(_replay, store, engine, authors, posts, form=form, start=start)
        found = in_turns(runs, options.rounds)
        name = f"{len(store.writers(authors, most)):,} authors, {form}"
        for engine, costs in found.items():
            against = _against(engine, costs, found[OURS])
            row(name, engine.title, f"{sizes[engine]:,}", *cells(costs), *against)


def _against(engine, costs, ours):
    if engine is OURS:
        return "", "", ""
    cpu, wall, target = ratio(costs, ours, "cpu"), ratio(costs, ours, "wall"), LABELLING[engine]
    return f"{cpu:.2f}×", f"{wall:.2f}×", verdict(f"{target}×", cpu >= target)


def _replay(store, engine, authors, posts, form="plain", start=None, model=None, more=(), cores=0):
    path, model = store.file(authors, posts, form), model or store.model_of(engine)
    cost = cost_of([*engine.replay(path, model, store.out, form), *more], cores)
    _check(engine, store.labels(), store.writers(authors, posts))
    if start:
        cost = Cost(cost.cpu - start.cpu, cost.wall - start.wall, cost.memory)
    return _per_post(cost, posts)


def _per_post(cost, posts):
    return Cost(1e6 * cost.cpu / posts, 1e6 * cost.wall / posts, cost.memory)


def _check(engine, labels, authors):
    if labels.keys() != authors or len({*filter(None, labels.values())}) < 2:
        raise SystemExit(f"{engine.title} did not label each of {len(authors):,} authors")


def _small(store, engine):
    return cost_of(engine.replay(store.file(_OWN, _FEW), store.model_of(engine), store.out))


@cache
def _start(store, engine):
    """The least of three, so that a slow start cannot flatter the rest."""
    return min(_small(store, engine) for _ in range(3))


def python(store, options):
    posts = min(options.held, options.posts)
    note = f"From {posts:,} posts in memory to a data frame of authors, with the models loaded."
    head("Labelling in Python", note, "input", "engine", *COSTS[:2], *_RATIOS)
    peer = FASTTEXT.peer(store.model_of(FASTTEXT))
    ways = {OURS: partial(_by_labeller, store.model), FASTTEXT: partial(_by_peer, peer)}
    for authors in (_OWN, _MILLION):
        dicts = msgspec.json.Decoder().decode_lines(store.file(authors, posts).read_bytes())
        writers = store.writers(authors, posts)
        for shape, held in (("data frame", pd.DataFrame(dicts)), ("dicts", dicts)):
            for way in ways.values():
                way(held[:_FEW])  # loads compiled code
            runs = {e: partial(_in_process, e, way, held, writers) for e, way in ways.items()}
            found = in_turns(runs, options.rounds)
            for engine, costs in found.items():
                against = _against(engine, costs, found[OURS])
                row(f"{len(writers):,} authors, {shape}", engine.title, *cells(costs)[:2], *against)


def _in_process(engine, way, posts, authors):
    cpu, wall = time.process_time(), time.monotonic()
    frame = way(posts)
    cost = Cost(time.process_time() - cpu, time.monotonic() - wall, 0)
    _check(engine, dict(zip(frame.iloc[:, 0], frame.iloc[:, 1].fillna(""), strict=True)), authors)
    return _per_post(cost, len(posts))


def _by_labeller(model, posts):
    labeller = byline.Labeller(model, emit=None)
    labeller.update(posts)
    return labeller.to_pandas()


def _by_peer(peer, posts):
    def column(some, name):
        return list(map(itemgetter(name), some)) if type(some) is list else some[name].tolist()

    parts = (posts[at : at + _BATCH] for at in range(0, len(posts), _BATCH))
    batches = ((column(some, "author"), column(some, "text")) for some in parts)
    return pd.DataFrame(job.tally(peer, batches))


def training(store, options):
    note = f"From one file of {store.size:,} posts to a saved model, judged on test authors."
    columns = "CPU, s", "wall, s", "MB", *_ACCURACIES, "its wall over byline's", "target"
    head("Training", note, "engine", *columns)
    models = {engine: store.folder / f"{engine.title}.timed" for engine in (OURS, *PEERS)}
    runs = {e: partial(cost_of, store.trainer(e, store.training, at)) for e, at in models.items()}
    found = in_turns(runs, options.rounds)
    fastest = min(PEERS, key=lambda engine: middle(found[engine], "wall"))
    for engine, costs in found.items():
        right = (f"{each:.1%}" for each in store.accuracy(engine, models[engine], store.test))
        times = ratio(costs, found[OURS], "wall")
        target = verdict(f"{TRAINING}×", times >= TRAINING) if engine is fastest else ""
        row(engine.title, *cells(costs), *right, f"{times:.2f}×" if engine.peer else "", target)


def tuning(store, options):
    note = "Each setting learns from three quarters of the training authors; the rest judge it."
    head("The peers' settings", note, "engine", "setting", "CPU, s", "wall, s", "MB", *_ACCURACIES)
    judges, model = store.training[::4], store.folder / "tuning.model"
    known = [author for at, author in enumerate(store.training) if at % 4]
    for engine in PEERS:
        for setting in engine.peer.ladder:
            cost = cost_of([*store.trainer(engine, known, model), "--setting", json.dumps(setting)])
            right = (f"{each:.1%}" for each in store.accuracy(engine, model, judges))
            name = ", ".join(f"{key} {value}" for key, value in setting.items())
            row(
                engine.title,
                name + " (used)" * (setting == engine.peer.tuned),
                *cells([cost]),
                *right,
            )


def scale(store, options):
    posts, run = options.posts, partial(_replay, store, OURS)
    note = f"`replay` of {posts:,} plain posts, and with one thing changed. Starts are taken off."
    columns = "CPU over the first row's", "wall", "target"
    head("Attributes, posts, authors and cores", note, "run", *COSTS, *columns)
    usual = partial(run, _OWN, posts, start=(start := _start(store, OURS)))
    runs = {
        f"one attribute, {len(store.writers(_OWN, posts)):,} authors": usual,
        "ten attributes": partial(usual, model=store.ten_attributes),
        "a tenth of the posts": partial(run, _OWN, posts // 10, start=start),
        **{
            f"{len(store.writers(count, posts)):,} authors": partial(run, count, posts, start=start)
            for count in (_MILLION // 10, _MILLION)
        },
        f"one core of {os.cpu_count()}": partial(usual, cores=1),
        "with `--updates`": partial(usual, more=("--updates", store.folder / "updates.jsonl")),
    }
    found = in_turns(runs, options.rounds)
    for name, costs in found.items():
        cpu, wall = (ratio(costs, next(iter(found.values())), field) for field in ("cpu", "wall"))
        target = verdict(f"at most {TEN_ATTRIBUTES}×", max(cpu, wall) <= TEN_ATTRIBUTES)
        row(name, *cells(costs), f"{cpu:.2f}×", f"{wall:.2f}×", target * (name == "ten attributes"))


def starting(store, options):
    head(
        "Starting", "Whole commands, once compiled.", "command", "CPU, s", "wall, s", "MB", "target"
    )
    runs = {
        ("`byline --help`", HELP): partial(cost_of, [*BYLINE, "--help"]),
        (f"`replay` of {_FEW} posts", SMALL): partial(_small, store, OURS),
    }
    for (name, most), costs in in_turns(runs, 3 * options.rounds).items():
        row(name, *cells(costs), verdict(f"under {most} s", middle(costs, "wall") < most))


USUAL = labelling, python, training, scale, starting
PARTS = {part.__name__: part for part in (*USUAL, tuning)}
