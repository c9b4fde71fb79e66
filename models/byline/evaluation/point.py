"""One point on a curve of quality against posts seen."""

import msgspec


class Point(msgspec.Struct, frozen=True, omit_defaults=True):
    """Quality after `posts` posts, or after all of an author's if that is None.

    A measure that does not apply is None. `bands` has the 95% band of each, by name.
    """

    posts: int | None
    authors: int
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    auc: float | None = None
    calibration_error: float | None = None
    calibration_floor: float | None = None  # what chance alone would give a perfect model
    labelled: float | None = None  # the share that get a label
    accuracy_if_labelled: float | None = None
    mean_error: float | None = None
    baseline: float | None = None  # the accuracy of the commonest class, or the error of the mean
    bands: dict[str, tuple[float, float]] = {}
