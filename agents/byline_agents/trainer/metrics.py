"""What a trainer counts, for Prometheus. No label holds anything of an author."""

from prometheus_client import Counter, Gauge, Info

FITS = Counter("byline_trainer_fits", "Fits, by what came of them.", ["outcome"])
PUBLISHED, KEPT, FAILED = map(FITS.labels, ("published", "kept", "failed"))
FIT_TIME = Gauge("byline_trainer_fit_seconds", "Time that the last fit took, with its reading.")
LAST_FIT = Gauge("byline_trainer_last_fit_timestamp_seconds", "When a fit last came to its end.")
POSTS = Counter("byline_trainer_posts", "Posts read; each fit reads them all again.")
LABELS = Gauge("byline_trainer_labels", "Labelled authors who have posts.", ["attribute"])
BAD_LABELS = Gauge("byline_trainer_bad_labels", "Records of the truth topic that are unreadable.")
MODEL = Info("byline_trainer_model", "The current model, as of the last fit.")
