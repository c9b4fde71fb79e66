"""Train on a data set's training authors, with time and memory; then judge its test authors."""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import inputs
from byline import model_file
from byline.choices import Codec
from byline.evaluation.curves import Trial
from byline.posts.reader import Reader
from byline.state.coder import Coder
from byline.state.fold import Scores
from byline.strings import Strings
from byline.training.corpus import Sample
from byline.truth import read_truth


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of posts with a labels.csv")
    parser.add_argument("attribute")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        started = time.monotonic()
        path = inputs.train(options.data, options.attribute, Path(scratch))
        seconds, usage = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        model, size = model_file.load(path), path.stat().st_size
        test = inputs.write_split(options.data, "test", Path(scratch) / "test.csv")
        labels = read_truth(test, [options.attribute])[options.attribute]
    print(f"training: {seconds:.1f} s, {usage.ru_maxrss * 1024 / 1e9:.2f} GB; {size / 1e6:.1f} MB")

    sample = Sample.gather(Reader([options.data]), labels)
    assert not np.isin(Strings.of(sample.names).hashes(), model.trained_on).any()
    second = model.card.fits[0].attribute.classes[1]
    truth = np.array([labels[name] == second for name in sample.names])
    trial = Trial(Scores(*model.scorer.score(sample.texts), sample.seeds), sample.authors, truth)
    print(f"{len(truth):,} test authors; accuracy in percent (calibration error) by posts seen")
    for codec in Codec:
        curve = trial.curve(Coder(model.layout(codec)), model.prior)
        cells = (
            f"{p.posts or 'all'}: {100 * p.accuracy:.1f} ({p.calibration_error:.3f})" for p in curve
        )
        print(f"{codec:10}", *cells, sep="   ")


if __name__ == "__main__":
    main()
