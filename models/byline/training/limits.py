"""The search for m′, the largest log-odds that a state's byte can hold.

Too narrow, and strong evidence is clamped away; too wide, and the steps are coarse.
"""

from byline.choices import Codec
from byline.evaluation.curves import Trial
from byline.evaluation.runs import cut, equal_shares, log_losses
from byline.state.coder import Coder
from byline.state.layout import Attribute, Layout, Prior

CANDIDATES = 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0
_RUN = 200
_AS_GOOD = 1.005


def search_limit(trial: Trial, attribute: Attribute, codec: Codec, prior: Prior) -> float:
    """The widest m′ whose log loss, taken after every post, is as good as the best.

    Counting wrong labels instead would favour a narrow m′, which caps the probabilities.
    """
    runs, shares = cut(trial.authors, _RUN), equal_shares(trial.authors)
    losses = {}
    for limit in CANDIDATES:
        log_odds = trial.log_odds(Coder(Layout((attribute,), codec, (limit,))), prior, runs)
        losses[limit] = shares @ log_losses(log_odds, trial.truth[trial.authors])
    return max(limit for limit, loss in losses.items() if loss <= _AS_GOOD * min(losses.values()))
