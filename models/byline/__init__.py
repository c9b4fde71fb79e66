"""Label authors from their posts, in two bytes of state each.

These names are the Python interface. Each loads on first use, so that commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from byline.errors import BylineError

if TYPE_CHECKING:
    from byline.evaluation.summary import Evaluation
    from byline.interface.labeller import Labeller
    from byline.interface.models import evaluate, load, suggest, train
    from byline.interface.posts import read_posts
    from byline.model import Model
    from byline.summary.summary import Share, Summary
    from byline.updates import Estimate, Label, Standing, Update

__all__ = [
    "BylineError",
    "Estimate",
    "Evaluation",
    "Label",
    "Labeller",
    "Model",
    "Share",
    "Standing",
    "Summary",
    "Update",
    "evaluate",
    "load",
    "read_posts",
    "suggest",
    "train",
]
_HOMES = (
    "updates",
    "model",
    "summary.summary",
    "interface.posts",
    "interface.labeller",
    "interface.models",
    "evaluation.summary",
)

if not TYPE_CHECKING:  # or a checker would let any name pass

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'byline' has no attribute {name!r}")
        homes = (import_module(f"byline.{home}") for home in _HOMES)
        return next(getattr(home, name) for home in homes if hasattr(home, name))

    def __dir__() -> list[str]:
        return __all__
