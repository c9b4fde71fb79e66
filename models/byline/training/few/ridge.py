"""Ridge regression on authors' relative frequencies, solved with a coefficient for each author.

Frequencies are centred on the mean author, and each is divided by the root of its n-gram's share.
An author of little text counts for less.
"""

import numpy as np
from scipy.sparse import diags_array

from byline.arrays import Flags, Floats
from byline.training.few.usage import Usage, products


class Ridge:
    def __init__(self, usage: Usage) -> None:
        self._rows, self._uses = usage.frequencies, usage.counts.sum(axis=0) / usage.totals.sum()
        self._parts = usage.trust / usage.trust.sum()  # of each author in the mean one
        kernel = products(self._rows @ diags_array(self._uses**-0.5))
        kernel -= self._parts @ kernel
        self.kernel = kernel - (kernel @ self._parts)[:, None]
        self.noise = max(float(np.median(self.kernel.diagonal())), 1e-3) / usage.trust
        self._inverse = np.linalg.inv(self.kernel + np.diag(self.noise))

    def fit(self, targets: Floats) -> Floats:
        return self._inverse @ targets

    def fit_some(self, targets: Floats, authors: Flags) -> Floats:
        coefficients, some = np.zeros_like(targets), np.ix_(authors, authors)
        system = self.kernel[some] + np.diag(self.noise[authors])
        coefficients[authors] = np.linalg.solve(system, targets[authors])
        return coefficients

    def foretold(self, targets: Floats) -> Floats:
        """What a fit to all the other authors says of each."""
        return targets - self.fit(targets) / self._inverse.diagonal()[:, None]

    def weights(self, coefficients: Floats) -> Floats:
        """For each n-gram. Frequencies sum to 1, so the centring is taken from every weight."""
        centred = coefficients - np.outer(self._parts, coefficients.sum(axis=0))
        weights: Floats = self._rows.T @ centred / self._uses[:, None]
        weights -= self._parts @ self._rows @ weights
        return weights
