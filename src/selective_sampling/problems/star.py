"""The family behind Theorem 3 and Corollary 2, and what any learner must pay on it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from ..checks import Array, Seed
from .tables import points


def divergence(p: ArrayLike, q: ArrayLike) -> Array:
    """The Kullback–Leibler divergence between coins that show heads with chances p and q."""
    p, q = np.asarray(p), np.asarray(q)
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


class Star:
    """Contexts uniform on m points. Row 0 of ``table`` is f*, and row i flips its sign at x_i.

    Regret is counted in units of ζT/m, which is what never asking costs when a sign is flipped.
    """

    def __init__(self, size: int, margin: float, leak: float = 0.0) -> None:
        self.table = points(size, margin, leak)
        if margin >= 1 or leak > margin / 2:
            raise ValueError(f"need leak ≤ margin / 2 and margin < 1, got {leak=} and {margin=}")
        self.size, self.margin = size, margin

    def draw(self, target: int, rounds: int, seed: Seed) -> tuple[Array, Array]:
        """Contexts, and their labels when row ``target`` is the truth."""
        rng = np.random.default_rng(seed)
        contexts = rng.integers(self.size, size=rounds)
        return contexts, (rng.random(rounds) < (1 + self.table[target, contexts]) / 2).astype(int)

    def regret(self, target: int, contexts: Array, actions: Array) -> float:
        """The regret of a run, in units of ζT/m."""
        scores = self.table[target, contexts]
        return np.abs(scores[actions != (scores > 0)]).sum() * self.size / self.margin / len(scores)

    def divergences(self) -> Array:
        """What a label at x_j says against f_i when f* is true, in nats, at [i − 1, j − 1]."""
        chances = (1 + self.table) / 2
        return divergence(chances[0], chances[1:])

    def fewest_queries(self, regret: ArrayLike) -> Array:
        """A lower bound on E[N_T] under f*, for any learner whose expected regret is at most
        ``regret`` both under f* and on average over the f_i."""
        regret = np.minimum(regret, self.size / (self.size + 1))
        per_query = self.divergences().mean(axis=0).max()
        return divergence(regret / self.size, 1 - regret) / per_query
