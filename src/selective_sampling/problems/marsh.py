"""A map on which the expert is sure of itself only along the optimal policy's own trails."""

from typing import Any

import numpy as np

from ..checks import Array, Seed, positive, whole_number
from ..classes import FiniteClass, LinearClass
from ..extras import needs
from ..links import Signed
from ..ravioli import Expert

with needs("imitate"):
    import gymnasium

MAX_ROWS = 12  # the finite class has 2^rows functions


class Marsh(gymnasium.Env):
    """Cross ``horizon`` columns, one row down (0) or up (1) at each step. Firm ground pays 1.

    An observation is the pair (step, row). The expert's margin is ``firm_margin`` on the trails,
    where π* stays, and ``marsh_margin`` elsewhere, where π* heads for the nearest trail.

    An episode's dynamics are a table: a walker who arrives at (h, r) is moved to row
    ``gusts[h, r]``. Pass it as ``options={"gusts": ...}``, or let ``reset`` draw it: each column
    then blows a row up or down with probability ``wind``. Everyone arrives on the first trail.
    """

    def __init__(
        self,
        horizon: int,
        seed: Seed,
        *,
        rows: int = 7,
        trails: int = 1,
        firm_margin: float = 0.6,
        marsh_margin: float = 0.02,
        wind: float = 0.0,
    ) -> None:
        self.horizon, self.rows = whole_number("horizon", horizon, 1), whole_number("rows", rows, 2)
        if not whole_number("trails", trails, 1) <= rows <= MAX_ROWS:
            raise ValueError(f"need trails <= rows <= {MAX_ROWS}, got {trails=} and {rows=}")
        margins = positive("firm_margin", firm_margin), positive("marsh_margin", marsh_margin)
        self.wind = positive("wind", wind, or_zero=True)
        if max(*margins, self.wind) > 1:
            raise ValueError("firm_margin, marsh_margin and wind must be at most 1")
        self.firm, self.best = self._lay_trails(trails, np.random.default_rng(seed))
        self.margins = np.where(self.firm[:-1], *margins)
        self.scores = (2 * self.best - 1) * self.margins
        self.calm = np.tile(np.arange(rows), (horizon + 1, 1))
        self.start = int(self.firm[0].argmax())
        sizes = gymnasium.spaces.Discrete(horizon + 1), gymnasium.spaces.Discrete(rows)
        self.observation_space = gymnasium.spaces.Tuple(sizes)
        self.action_space = gymnasium.spaces.Discrete(2)

    def _lay_trails(self, trails: int, rng: np.random.Generator) -> tuple[Array, Array]:
        firm = np.zeros((self.horizon + 1, self.rows), dtype=bool)
        firm[0, (2 * np.arange(trails) + 1) * self.rows // (2 * trails)] = True
        best = rng.integers(2, size=(self.horizon, self.rows))
        for step in range(self.horizon):
            for row in np.flatnonzero(firm[step]):
                firm[step + 1, self.move(row, best[step, row])] = True
            ahead = np.flatnonzero(firm[step + 1])
            for row in np.flatnonzero(~firm[step]):
                down, up = (np.abs(ahead - self.move(row, action)).min() for action in (0, 1))
                if down != up:
                    best[step, row] = up < down
        return firm, best

    def move(self, row: Any, action: int) -> int:
        return int(min(max(row + 2 * action - 1, 0), self.rows - 1))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self.gusts = self.calm
        if options and "gusts" in options:
            self.gusts = options["gusts"]
        elif self.wind:
            draws = self.np_random.random((self.horizon + 1, 1))
            shifts = 2 * (draws < self.wind / 2) - (draws < self.wind)
            self.gusts = np.clip(self.calm + shifts, 0, self.rows - 1)
        self.cell = 0, int(self.gusts[0, self.start])
        return self.cell, {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict]:
        step, row = self.cell[0] + 1, self.move(self.cell[1], int(action))
        self.cell = step, int(self.gusts[step, row])
        return self.cell, float(self.firm[step, row]), step == self.horizon, False, {}

    def best_action(self, cell: tuple[int, int]) -> int:
        return int(self.best[cell])

    def expert(self, rng: np.random.Generator) -> Expert:
        chance_of_up = (1 + self.scores) / 2
        return Expert(lambda cell: int(rng.random() < chance_of_up[cell]))

    def finite_class(self, step: int) -> tuple[FiniteClass, Array]:
        """Every choice of up or down in this column, with the true margins; and its contexts."""
        rows = np.arange(self.rows)
        signs = 2 * (np.arange(2**self.rows)[:, None] >> rows & 1) - 1
        return FiniteClass(Signed(), signs * self.margins[step]), rows

    def linear_class(self, step: int) -> tuple[LinearClass, Array]:
        """One weight for each row, knowing only a bound on their norm; and its contexts."""
        bound = max(1.0, float(np.linalg.norm(self.scores[step])))
        return LinearClass(Signed(), self.rows, bound), np.eye(self.rows)
