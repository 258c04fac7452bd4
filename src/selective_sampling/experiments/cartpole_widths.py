"""Δ for a network, from Appendix A's penalised problem: by descent, and in closed form.

minimise over f:  −|f(x) − f_t(x)| + α Σ_s Z_s (f(x_s) − f_s(x_s))²
"""

import numpy as np

from ..checks import Array, positive
from . import cartpole_networks as networks
from .cartpole import Learner

RIDGE = 1e-3
DESCENT_RATE, MAX_STEPS, PATIENCE, PROGRESS = 0.01, 30, 3, 0.01
SIGNS = np.array([[1.0], [-1.0]], dtype=np.float32)


class DescentWidth:
    """The paper's width. It keeps its networks from state to state, so it serves one run."""

    def __init__(self, alpha: float) -> None:
        self.alpha = positive("alpha", alpha)
        self.rivals: networks.Adam | None = None  # for each expert, one pushed up and one down
        self.steps = 0

    def __call__(self, learner: Learner, inputs: Array) -> Array:
        if self.rivals is None:
            start = np.stack([learner.weights] * 2).astype(np.float32)
            self.rivals = networks.Adam(start, DESCENT_RATE)
        # The last column is the state in question.
        points = np.hstack([learner.inputs, inputs[:, :1]]).astype(np.float32)
        centres = np.hstack([learner.predictions, learner.weights[:, :1]]).astype(np.float32)
        widths = []
        for point, scores in zip(inputs.T, learner.scores(inputs).T, strict=True):
            points[:, -1], centres[:, -1] = point, scores
            widths.append(self.descend(self.rivals, points, centres))
        return np.array(widths, dtype=float).T

    def descend(self, rivals: networks.Adam, points: Array, centres: Array) -> Array:
        """Step until no rival has improved for a while, and return how far they got."""
        best, stalled = np.inf, 0
        for _ in range(MAX_STEPS):
            scores, backward = networks.differentiate(rivals.weights, points)
            errors = scores - centres
            moves, past = errors[..., -1], errors[..., :-1]
            loss = (self.alpha * np.vecdot(past, past) - SIGNS * moves).sum()
            stalled = 0 if loss < best - PROGRESS * max(1, abs(loss)) else stalled + 1
            if stalled == PATIENCE:
                break
            best = min(best, loss)
            slopes = 2 * self.alpha * errors
            slopes[..., -1] = -SIGNS
            rivals.step(backward(slopes))
            self.steps += 1
        return np.abs(moves).max(axis=0)


class LinearisedWidth:
    """The exact answer for the network's tangent model, with a ridge on the change of weights."""

    def __init__(self, alpha: float) -> None:
        self.alpha = positive("alpha", alpha)

    def __call__(self, learner: Learner, inputs: Array) -> Array:
        drift, leverage = linearised_terms(learner, inputs)
        return np.abs(drift) + leverage / (2 * self.alpha)


def linearised_terms(learner: Learner, inputs: Array) -> tuple[Array, Array]:
    """gᵀA⁻¹ Σ g_s r_s and gᵀA⁻¹g, for each expert and state."""
    scores, past = networks.linearise(learner.weights, learner.inputs)
    gram = past @ past.mT + RIDGE * np.eye(networks.SIZE)
    gradients = networks.linearise(learner.weights, inputs)[1]
    solved = np.linalg.inv(gram) @ gradients
    pull = past @ (scores - learner.predictions)[..., None]
    return (pull * solved).sum(axis=1), (gradients * solved).sum(axis=1)
