"""Algorithm 4 on the route through several terrains."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..aggregation import Committee, Rule
from ..checks import Array
from ..confidence import AnytimeRule
from ..confident_model import ConfidentModel
from ..problems.terrains import Terrains
from .tabular import Tabulated, beside_comparator, policy_of


def committees_for(env: Terrains, rule: Rule, *, informed: bool = False) -> list[Tabulated]:
    """Algorithm 4's state: an oracle and a version space for each step and expert."""
    experts = range(len(env.homes))
    confidence = AnytimeRule(0.05 / (env.horizon * len(experts)))
    committees = []
    for step in range(env.horizon):
        classes = [env.expert_class(step, expert, informed=informed) for expert in experts]
        models = [ConfidentModel(function_class, confidence) for function_class in classes]
        committees.append(Tabulated(Committee(models, rule), np.arange(env.terrains)))
    return committees


def best_single_expert(env: Terrains) -> float:
    """The return of the best expert, with its label noise taken away."""
    return max(env.value(scores > 0) for scores in np.moveaxis(env.scores, -1, 0))


def travel(
    seed: int,
    episodes: int,
    rule: Rule,
    horizon: int,
    homes: Sequence[int],
    *,
    informed: bool = False,
    **margins: float,
) -> dict[str, Any]:
    """Run Algorithm 4 on a fresh route. Curves have one entry for each episode."""
    rng = np.random.default_rng(seed)
    env = Terrains(horizon, homes, rng, **margins)
    panel, comparator = env.panel(rng), env.comparator(rule)
    learners = committees_for(env, rule, informed=informed)
    rows: list[tuple[float, float, int]] = []
    unasked_mistakes = 0
    for episode_seed in rng.integers(2**62, size=episodes).tolist():
        value = env.value(policy_of(learners))
        episode, ideal = beside_comparator(env, learners, panel, comparator, seed=episode_seed)
        wrong = episode.actions != [comparator[cell] for cell in episode.observations]
        unasked_mistakes += (wrong & ~episode.queries).sum()
        rows.append((value, ideal.rewards.sum() - episode.rewards.sum(), panel.questions))
    curves: dict[str, Array] = dict(
        zip(("value", "regret", "questions"), np.transpose(rows), strict=True)
    )
    return {
        **curves,
        "unasked mistakes": unasked_mistakes,
        "comparator": env.value(comparator),
        "best expert": best_single_expert(env),
    }
