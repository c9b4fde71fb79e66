"""byline's defaults beside the paper's recipe, fastText and TF-IDF, on test authors."""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import ttest_1samp
from threadpoolctl import threadpool_limits

import byline
from benchmarks import inputs
from byline.choices import Codec, Kind
from byline.evaluation import cells, study
from byline.evaluation.measures import judge
from byline.evaluation.runs import equal_shares
from byline.evaluation.summary import finding_of
from byline.training.gathering import gather
from byline.training.task import Task
from byline.truth import read_truth

TASKS = "congress:party", "german-drama:gender", "congress-daily:party", "switchboard:gender"
LENGTHS = 1, 5, 10, 50, None


def compare(data, task, with_peers):
    """The lines of one task's table."""
    folder, name = data / task.split(":")[0], task.split(":")[1]
    table = read_truth(folder / "labels.csv", [name, "split", "person"], optional=["person"])
    posts, labels, groups = byline.read_posts(folder), table[name], table.get("person", {})

    def studied(recipe):
        with tempfile.TemporaryDirectory() as scratch:
            known = inputs.write_split(folder, "train", Path(scratch) / "train.csv")
            model = byline.train(
                posts, known, name, recipe=recipe, group="person" if groups else None
            )
        tested = {
            author: label for author, label in labels.items() if table["split"][author] == "test"
        }
        return study.of_model(posts.batches(), {name: tested}, model, {})[0]

    finding = finding_of(ours := studied("windows"))
    curves = {
        codec: [p for p in curve if p.posts in LENGTHS] for codec, curve in finding.curves.items()
    }
    lines = [f"{task}, {finding.authors:,} test authors", _row("", (n or "all" for n in LENGTHS))]
    for measure, title in cells.titles(curves[Codec.COMPACT]).items():
        lines.append(_row(title, (" ".join(cells.cell(p, measure)) for p in curves[Codec.COMPACT])))
    for codec, gap in finding.against_exact.items():
        lines.append(
            _row(codec, (cells.cell(p, cells.main_measure(p)).value for p in curves[codec]))
        )
        lines[-1] += cells.departure(gap.labels, gap.gap)
    lines.append(
        _row("exact", (cells.cell(p, cells.main_measure(p)).value for p in curves[Codec.EXACT]))
    )
    if with_peers and len(ours.attribute.classes) == 2:
        paper, mine = studied("paper"), [ours.after(Codec.COMPACT, n) for n in LENGTHS]
        theirs = [paper.after(Codec.EXACT, n) for n in LENGTHS]
        lines += _against("paper's recipe", theirs, paper.truth, mine, ours.truth)
        for peer, theirs, truth in _peers(posts, name, table, groups):
            lines += _against(peer, theirs, truth, mine, ours.truth)
    return lines


def _peers(posts, name, table, groups):
    from benchmarks import peers

    sample = gather(posts.batches(), table[name], bounded=False)
    training = np.array([table["split"][author] == "train" for author in sample.names])
    task = Task.of(name, Kind.CLASSES, sample.names, table[name], groups)
    texts, tuning = list(map(peers.tokenized, sample.texts.decoded())), training & (task.folds == 0)
    for kind in (peers.FastText, peers.TfIdf):
        peer = kind(texts, sample.authors, task.truth)
        said = peers.forecasts(peer, sample.authors, task.truth, training, tuning, LENGTHS)
        yield kind.__name__, list(said), task.truth


def _against(peer, theirs, their_truth, ours, our_truth):
    """The peer's accuracy and calibration, and byline's lead with its band over authors."""
    points = [judge(n, each, their_truth) for n, each in zip(LENGTHS, theirs, strict=True)]
    leads = []
    for mine, other in zip(ours, theirs, strict=True):
        lead = 100 * (_accuracies(mine, our_truth) - _accuracies(other, their_truth))
        low, high = ttest_1samp(lead, 0).confidence_interval()
        leads.append(f"{lead.mean():+.1f} ±{np.nan_to_num(high - low) / 2:.1f}")
    scores = (f"{point.accuracy:.1%} ({point.calibration_error:.3f})" for point in points)
    return [_row(peer, scores), _row("  byline's lead", leads)]


def _accuracies(forecasts, truth):
    """Each author's, in order of name."""
    authors = np.unique(forecasts.authors, return_inverse=True)[1]
    right = forecasts.guesses == truth[forecasts.authors]
    return np.bincount(authors, right * equal_shares(authors)) * (authors.max() + 1)


def _row(title, values):
    return f"{title:19}" + "".join(f"{value!s:19}" for value in values)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("tasks", nargs="*", default=TASKS, metavar="SET:ATTRIBUTE")
    parser.add_argument("--alone", action="store_true", help="run no peer")
    options = parser.parse_args()
    with ProcessPoolExecutor(2, initializer=threadpool_limits, initargs=[1]) as processes:
        for lines in processes.map(
            partial(compare, options.data, with_peers=not options.alone), options.tasks
        ):
            print(*lines, "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
