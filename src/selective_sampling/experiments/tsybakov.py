"""Algorithm 3 on millions of rounds, an epoch at a time.

No query of an epoch depends on that epoch's labels, so all of them can be put at once. The
decisions are those of ``in_epochs``, round for round.
"""

import numpy as np

from ..checks import Array
from ..classes import LinearClass
from ..confidence import AnytimeRule
from ..confident_model import ConfidentModel
from ..epoching import Epoching, epochs
from ..links import Signed
from ..oracles import VovkAzouryWarmuth
from ..problems.tsybakov import Tsybakov
from ..version_spaces import LinearVersionSpace


def run(seed: int, exponent: float, rounds: int) -> dict[str, Array]:
    """The regret, the queries and the unqueried mistakes of each epoch."""
    problem, rng = Tsybakov(exponent), np.random.default_rng(seed)
    learner = Epoching(ConfidentModel(LinearClass(Signed(), 2), AnytimeRule()))
    totals = []
    for epoch in epochs(rounds):
        indices, labels = problem.draw(epoch.stop - epoch.start, rng)
        actions, queries = play_epoch(learner, problem.points, indices, labels)
        wrong = actions != (problem.scores > 0)[indices]
        regret = np.abs(problem.scores[indices[wrong]]).sum()
        totals.append((regret, queries.sum(), (wrong & ~queries).sum()))
    return dict(zip(("regret", "queries", "unqueried mistakes"), np.array(totals).T, strict=True))


def play_epoch(
    learner: Epoching, points: Array, indices: Array, labels: Array
) -> tuple[Array, Array]:
    """The actions and query flags on ``points[indices]``. Only queried labels are read."""
    learner.freeze()
    frozen = learner.decide(points)
    actions, queries = frozen.actions[indices], frozen.queries[indices]
    scores = _learn_all(learner.model, points[indices[queries]], labels[queries])
    actions[queries] = learner.model.link.select_action(scores)
    return actions, queries


def _learn_all(model: ConfidentModel, contexts: Array, labels: Array) -> Array:
    """``model.learn`` on each row in turn, by running sums. Returns the predictions made."""
    oracle, space = model.oracle, model.version_space
    assert isinstance(oracle, VovkAzouryWarmuth) and isinstance(space, LinearVersionSpace)
    past = oracle.history.spectrum
    x, signs = contexts @ past.axes, 2.0 * labels[:, None] - 1
    grams = np.diag(past.eigenvalues + oracle.ridge) + (x[:, :, None] * x[:, None]).cumsum(axis=0)
    moments = past.moments.T + (x * signs).cumsum(axis=0) - x * signs
    scores = np.einsum("nd,ndk->nk", x, np.linalg.solve(grams, moments[..., None]))
    space.add(contexts, scores)
    oracle.squared_error += ((scores - signs) ** 2).sum()
    oracle.history.add(contexts, signs)
    model.psi = model.rule.psi(model.link, oracle)
    return scores
