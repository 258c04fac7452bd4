"""A linear problem that meets Tsybakov's noise condition with any exponent (Corollary 1)."""

import numpy as np

from ..checks import Array, positive

TOP_MARGIN = 0.8
LEVELS = 256
OCTAVES = 16  # the smallest margin is far below what a learner resolves in 10⁷ rounds


class Tsybakov:
    """Contexts on the unit circle with f*(x) = 0.8·x[0], and Pr(|f*| ≤ ε) ≤ (ε / 0.8)^ρ.

    The margins lie on a fine geometric grid, where the bound is an equality. Each has four
    ``points``, one in each quadrant, and ``draw`` returns indices of points.
    """

    def __init__(self, exponent: float) -> None:
        self.exponent = positive("exponent", exponent)
        across = 2.0 ** (-OCTAVES * np.arange(LEVELS) / LEVELS)
        quadrant = np.c_[across, np.sqrt(1 - across**2)]
        self.points = (quadrant[:, None] * [[1, 1], [1, -1], [-1, 1], [-1, -1]]).reshape(-1, 2)
        self.scores = TOP_MARGIN * self.points[:, 0]

    def draw(self, rounds: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Independent indices of points, and their labels."""
        # If u is uniform then u^(1/ρ) has the wanted law, and −log u is exponential.
        octaves = rng.standard_exponential(rounds) / (self.exponent * np.log(2))
        levels = np.minimum(octaves * (LEVELS / OCTAVES), LEVELS - 1).astype(int)
        indices = 4 * levels + rng.integers(4, size=rounds)
        return indices, (rng.random(rounds) < ((1 + self.scores) / 2)[indices]).astype(int)
