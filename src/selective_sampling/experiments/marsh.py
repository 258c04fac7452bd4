"""RAVIOLI, DAgger and behaviour cloning on the marsh, with one oracle and one expert for all."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..baselines import always
from ..checks import Array
from ..confidence import AnytimeRule, ConfidenceRule
from ..confident_model import ConfidentModel
from ..problems.marsh import Marsh
from ..ravioli import Episode, follow, play
from ..sage import QueryRule, Sampler, in_doubt
from .tabular import Tabulated, beside_comparator, policy_of

Dynamics = Callable[[Marsh, list[Tabulated], np.random.Generator], dict[str, Any]]


def fixed(env: Marsh, learners: list[Tabulated], rng: np.random.Generator) -> dict[str, Any]:
    return {"options": {"gusts": env.calm}}


def stochastic(env: Marsh, learners: list[Tabulated], rng: np.random.Generator) -> dict[str, Any]:
    """One seed fixes the episode's wind, for the learner and for π* alike (App. F.4)."""
    return {"seed": int(rng.integers(2**62))}


def adversarial(env: Marsh, learners: list[Tabulated], rng: np.random.Generator) -> dict[str, Any]:
    """Blow whoever lands on a trail to the trail on which the learner is most at a loss."""
    gusts = env.calm.copy()
    for step, learner in enumerate(learners):
        wrong = learner.table.actions != env.best[step]
        trouble = env.firm[step] * (1 + 2 * wrong + learner.table.queries)
        gusts[step, env.firm[step]] = trouble.argmax()
    return {"options": {"gusts": gusts}}


def learners_for(
    env: Marsh,
    rule: ConfidenceRule | None = None,
    *,
    linear: bool = False,
    query_rule: QueryRule = in_doubt,
) -> list[Tabulated]:
    """Algorithm 2's state: an oracle and a version space for each step."""
    rule = rule or AnytimeRule(0.05 / env.horizon)
    class_at: Any = env.linear_class if linear else env.finite_class
    return [
        Tabulated(Sampler(ConfidentModel(function_class, rule), query_rule), contexts)
        for function_class, contexts in map(class_at, range(env.horizon))
    ]


def audit(env: Marsh, played: Sequence[Episode], ideal: Sequence[Episode]) -> dict[str, Array]:
    """What the theory speaks of, for each episode of the learner and the matching one of π*."""
    cells, actions, rewards, asked, _ = map(np.array, zip(*played, strict=True))
    ideal_cells, ideal_actions, ideal_rewards, _, _ = map(np.array, zip(*ideal, strict=True))
    steps, rows = np.arange(env.horizon), cells[..., 1]
    firm, wrong = env.firm[steps, rows], actions != env.best[steps, rows]
    return {
        "regret": (ideal_rewards - rewards).sum(axis=1),
        "rows": rows,
        "asked": asked,
        "learner in marsh": (~firm).sum(axis=1),
        "comparator in marsh": (~env.firm[steps, ideal_cells[..., 1]]).sum(axis=1),
        "firm mistakes": (wrong & firm).sum(axis=1),
        "strayed unasked": ((asked.cumsum(axis=1) == 0) & (actions != ideal_actions)).any(axis=1),
    }


def walk(
    seed: int,
    episodes: int,
    *,
    dynamics: Dynamics = fixed,
    rule: ConfidenceRule | None = None,
    linear: bool = False,
    query_rule: QueryRule = in_doubt,
    **layout: Any,
) -> dict[str, Array]:
    """Run RAVIOLI on a fresh map, and audit every episode."""
    rng = np.random.default_rng(seed)
    env = Marsh(seed=rng, **layout)
    expert = env.expert(rng)
    learners = learners_for(env, rule, linear=linear, query_rule=query_rule)
    rows = []
    for _ in range(episodes):
        pair = beside_comparator(env, learners, expert, env.best, **dynamics(env, learners, rng))
        rows.append((*pair, expert.questions))
    played, ideal, questions = zip(*rows, strict=True)
    return {**audit(env, played, ideal), "questions": np.array(questions)}


def watch(seed: int, episodes: int, *, selective: bool, **layout: Any) -> dict[str, Array]:
    """Learn on the states that the noisy expert visits, and judge the policy before each episode.

    Behaviour cloning learns from every action of the demonstration, and pays for each. The
    ``selective`` learner is a control: it rides along for free, and pays only when it asks.
    """
    rng = np.random.default_rng(seed)
    env = Marsh(seed=rng, **layout)
    driver, expert = env.expert(rng), env.expert(rng)
    learners = learners_for(env, query_rule=in_doubt if selective else always)

    def act(step: int, cell: tuple[int, int]) -> tuple[int, bool]:
        learner, row = learners[step], cell[1]
        if not learner.table.queries[row]:
            return driver(cell), False
        action = expert(cell)
        learner.learn(row, action)
        return action, True

    regret, questions = [], []
    for _ in range(episodes):
        regret.append(env.horizon - follow(env, policy_of(learners).__getitem__).rewards.sum())
        play(env, act)
        questions.append(expert.questions)
    return {"regret": np.array(regret), "questions": np.array(questions)}
