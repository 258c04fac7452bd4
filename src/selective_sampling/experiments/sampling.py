"""Run SAGE on a stream whose truth is known, and score it."""

from typing import Any, Literal

import numpy as np

from ..checks import Array, Seed
from ..classes import FunctionClass
from ..confidence import ConfidenceRule
from ..confident_model import ConfidentModel
from ..interaction import interact
from ..links import Link
from ..problems.streams import Stream
from ..sage import Decisions, Sampler


def score(link: Link, truth: Array, played: Decisions) -> dict[str, Any]:
    """Running totals of queries and of expected regret, and the count of unqueried mistakes."""
    gaps = link.gap(truth, played.actions)
    return {
        "queries": played.queries.cumsum(),
        "regret": gaps.cumsum(),
        "silent mistakes": int((gaps[~played.queries] > 0).sum()),
    }


def run_sage(stream: Stream, rule: ConfidenceRule, at: Any = -1) -> dict[str, Any]:
    """SAGE's score, with the running totals read after the rounds ``at``, and its last Ψ."""
    model = ConfidentModel(stream.function_class, rule)
    played = interact(Sampler(model), stream.contexts, stream.labels.__getitem__)
    totals = score(model.link, stream.truth, played)
    return totals | {key: totals[key][at] for key in ("queries", "regret")} | {"psi": model.psi}


def run_against_adversary(
    function_class: FunctionClass,
    pool: Array,
    truth: Array,
    rule: ConfidenceRule,
    seed: Seed,
    wants: Literal["queries", "regret"],
    horizon: int,
) -> dict[str, Any]:
    """Let an adversary who sees the learner pick each context, until none in the pool is queried.

    For regret it shows the costliest mistake on offer. Failing that, or for queries, it shows the
    queried context on which the oracle is nearest to the truth, which teaches the least.
    """
    rng = np.random.default_rng(seed)
    model = ConfidentModel(function_class, rule)
    learner, link = Sampler(model), model.link
    totals = {"queries": 0, "regret": 0.0, "silent mistakes": 0}
    for _ in range(horizon):
        offers = learner.decide(pool)
        gaps = link.gap(truth, offers.actions)
        totals["silent mistakes"] += (gaps[~offers.queries] > 0).any()
        if not offers.queries.any():
            break
        errors = np.linalg.norm(model.oracle.predict(pool) - truth, axis=-1)
        choice = np.lexsort((errors, -gaps * (wants == "regret"), ~offers.queries))[0]
        learner.learn(pool[choice], int(link.sample(truth[choice], rng)))
        totals["queries"] += 1
        totals["regret"] += gaps[choice]
    return totals


def follow_oracle(stream: Stream, rules: dict[str, ConfidenceRule]) -> dict[str, Array]:
    """Tell the oracle every label. After each round, record Σ‖f_s − f*‖² and each rule's Ψ."""
    link, oracle = stream.function_class.link, stream.function_class.oracle()
    rows = []
    for t, label in enumerate(stream.labels):
        error = oracle.predict(stream.contexts[t : t + 1])[0] - stream.truth[t]
        oracle.learn(stream.contexts[t], label)
        rows.append([error @ error, *(rule.psi(link, oracle) for rule in rules.values())])
    errors, *radii = np.transpose(rows)
    return {"distance": errors.cumsum(), **dict(zip(rules, radii, strict=True))}
