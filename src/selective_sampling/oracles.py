"""Online regression oracles (§2): they predict scores, then learn from a label."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np

from .checks import Array
from .least_squares import LeastSquares
from .links import Link


class Oracle(Protocol):
    def predict(self, contexts: Array) -> Array:
        """The scores f_t(x), of shape (n, score_size)."""

    def learn(self, context: Any, label: int) -> None:
        """Move from f_t to f_{t+1}."""

    def regret(self) -> float:
        """The loss so far minus that of the class's best fit, or an upper bound on it."""

    def regret_bound(self, horizon: int) -> float:
        """What the regret cannot exceed on any sequence of that length."""


class Aggregating:
    """Vovk's aggregating algorithm for a finite class: regret at most log|F| / η.

    ``losses[x, y, f]`` is the loss of function f on context x and label y.
    """

    def __init__(self, link: Link, losses: Array) -> None:
        self.link = link
        self.losses = losses
        self.regrets = np.zeros(losses.shape[-1])  # against each function
        self.weights = np.full(len(self.regrets), 1 / len(self.regrets))

    def predict(self, contexts: Array) -> Array:
        eta = self.link.mixability
        mixed_losses = -np.log(np.exp(-eta * self.losses[contexts]) @ self.weights) / eta
        return self.link.substitute(mixed_losses)

    def learn(self, context: int, label: int) -> None:
        own_loss = self.link.losses(self.predict(np.array([context])))[0, label]
        self.regrets += own_loss - self.losses[context, label]
        weights = np.exp(self.link.mixability * (self.regrets - self.regrets.max()))
        self.weights = weights / weights.sum()

    def regret(self) -> float:
        return float(self.regrets.max())

    def regret_bound(self, horizon: int) -> float:
        return np.log(len(self.regrets)) / self.link.mixability


class LinearOracle(ABC):
    """What the two linear oracles share: least squares on the link's working responses.

    The square loss is its own quadratic, so ``regret`` is exact for it. For the logistic loss the
    quadratics lie below the loss and touch it at the predictions, so ``regret`` is an upper bound.
    """

    def __init__(self, link: Link, dimension: int, norm_bound: float, ridge: float = 1.0) -> None:
        self.link = link
        self.norm_bound = norm_bound
        self.ridge = ridge
        self.history = LeastSquares(dimension, link.basis.shape[1])
        self.squared_error = 0.0
        self.curvature = link.strong_convexity / (2 * link.psi_scale)

    @abstractmethod
    def predict(self, contexts: Array) -> Array: ...

    @abstractmethod
    def regret_bound(self, horizon: int) -> float: ...

    def learn(self, context: Array, label: int) -> None:
        scores = self.predict(context[None])[0]
        response = self.link.working_response(scores, label)
        self.squared_error += (scores - response) @ (scores - response)
        self.history.add(context, response @ self.link.basis)

    def regret(self) -> float:
        least_error = self.history.spectrum.least_error(self.norm_bound)
        return self.curvature * (self.squared_error - least_error)

    def _bound(self, horizon: int, largest_step: float) -> float:
        d, a = self.history.dimension, self.ridge
        log_determinant = d * np.log1p(horizon / (a * d))  # for contexts in the unit ball
        return self.curvature * (a * self.norm_bound**2 + largest_step**2 * log_determinant)


class VovkAzouryWarmuth(LinearOracle):
    """For the square loss: ridge regression that counts today's context with a target of zero."""

    def predict(self, contexts: Array) -> Array:
        spectrum = self.history.spectrum
        x = contexts @ spectrum.axes
        leverage = (x * x) @ (1 / (spectrum.eigenvalues + self.ridge))
        return x @ spectrum.fit(self.ridge) / (1 + leverage)[:, None]

    def regret_bound(self, horizon: int) -> float:
        return self._bound(horizon, largest_step=1.0)


class RegularisedLeader(LinearOracle):
    """For the logistic loss: the best ridge fit, inside the ball, to the quadratics so far."""

    def predict(self, contexts: Array) -> Array:
        spectrum = self.history.spectrum
        leader = spectrum.fit(spectrum.ridge_for_ball(self.norm_bound, at_least=self.ridge))
        return contexts @ (spectrum.axes @ leader @ self.link.basis.T)

    def regret_bound(self, horizon: int) -> float:
        return self._bound(horizon, largest_step=np.sqrt(2) / self.link.strong_convexity)
