"""Four ways to look for the good leaf of the tree, all charged in questions to the expert."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import count

import numpy as np

from ..confidence import AnytimeRule
from ..confident_model import ConfidentModel
from ..problems.tree import GOOD_LEAF_REWARD, LEAF_REWARD, PathClass, Tree
from ..ravioli import Expert, follow, play, run_episode
from ..sage import Sampler

Generator = np.random.Generator
Attempt = Callable[[Tree, float, int, Generator], tuple[bool, int]]
MAX_TRIALS = 10**17  # NumPy's binomial draws are 64-bit integers


class Tally:
    """The majority of the expert's answers at each node, and left where they tie."""

    def __init__(self) -> None:
        self.right_minus_left: Counter[int] = Counter()

    def learn(self, node: int, label: int) -> None:
        self.right_minus_left[node] += 2 * label - 1

    def __call__(self, node: int) -> int:
        return int(self.right_minus_left[node] > 0)


def clone(tree: Tree, expert: Expert, demonstrations: int) -> Tally:
    """Behaviour cloning: the expert drives, and the learner copies its majority."""
    policy = Tally()
    for _ in range(demonstrations):
        episode = follow(tree, expert)
        for node, label in zip(episode.observations, episode.actions, strict=True):
            policy.learn(node, label)
    return policy


def compare_roll_outs(tree: Tree, expert: Expert, trials: int) -> list[int]:
    """In the manner of AggreVaTe: try each action, let the expert finish, keep what paid more."""
    plan: list[int] = []

    def total_reward(opening: list[int]) -> float:
        def act(step: int, node: int) -> tuple[int, bool]:
            return (opening[step], False) if step < len(opening) else (expert(node), True)

        return sum(play(tree, act).rewards.sum() for _ in range(trials))

    for _ in range(tree.depth):
        plan.append(int(total_reward([*plan, 1]) > total_reward([*plan, 0])))
    return plan


def cloning_attempt(tree: Tree, accuracy: float, trials: int, rng: Generator) -> tuple[bool, int]:
    """Whether ``clone`` succeeds, and its questions, drawn from their exact joint law.

    Only the demonstrations still on the good path matter, and each step thins them binomially.
    """
    on_path, right = trials, True
    for action in tree.path.values():
        agree = int(rng.binomial(on_path, accuracy))
        lead = 2 * agree - on_path
        right &= lead > 0 or (lead == 0 and action == 0)
        on_path = agree
    return right, trials * tree.depth


def roll_out_attempt(tree: Tree, accuracy: float, trials: int, rng: Generator) -> tuple[bool, int]:
    """The same for ``compare_roll_outs``: each action's total reward is binomial."""
    reaches_leaf = accuracy ** np.arange(tree.depth)[::-1]
    good = rng.binomial(trials, LEAF_REWARD + (GOOD_LEAF_REWARD - LEAF_REWARD) * reaches_leaf)
    lead = good - rng.binomial(trials, LEAF_REWARD, tree.depth)
    turns_left = np.array(list(tree.path.values())) == 0
    right = ((lead > 0) | ((lead == 0) & turns_left)).all()
    return bool(right), trials * tree.depth * (tree.depth - 1)


def batch_cost(attempt: Attempt, tree: Tree, accuracy: float, rng: Generator) -> int:
    """Try ever larger batches until one succeeds. The failed ones are free."""
    trials = 1
    while trials < MAX_TRIALS:
        right, questions = attempt(tree, accuracy, trials, rng)
        if right:
            return questions
        trials += 1 + trials // 4
    raise ValueError(f"the good leaf takes more than {MAX_TRIALS:.0e} trials: lower the depth")


def dagger(tree: Tree, expert: Expert) -> Callable[[], list[int]]:
    """The learner drives by its tally, and asks at every node. Each call plays one episode."""
    policy = Tally()

    def act(step: int, node: int) -> tuple[int, bool]:
        action = policy(node)
        policy.learn(node, expert(node))
        return action, True

    return lambda: play(tree, act).actions.tolist()


def ravioli(tree: Tree, expert: Expert, delta: float = 0.05) -> Callable[[], list[int]]:
    """Algorithm 2 on the paper's class. Each call plays one episode."""
    rule = AnytimeRule(delta / tree.depth)
    learners = [Sampler(ConfidentModel(PathClass(step), rule)) for step in range(tree.depth)]
    return lambda: run_episode(tree, learners, expert).actions.tolist()


def interactive_cost(method: Callable, tree: Tree, accuracy: float, rng: Generator) -> int:
    """The questions asked up to the end of the first episode that reaches the good leaf."""
    expert = tree.expert(accuracy, rng)
    next_episode, good_path = method(tree, expert), list(tree.path.values())
    limit = 1000 * tree.depth**2
    for episodes in count(1):
        if next_episode() == good_path:
            break
        if episodes == limit:
            raise ValueError(f"the good leaf was not reached in {limit} episodes")
    return expert.questions


METHODS: dict[str, Callable[[Tree, float, Generator], int]] = {
    "cloning": partial(batch_cost, cloning_attempt),
    "roll-outs": partial(batch_cost, roll_out_attempt),
    "DAgger": partial(interactive_cost, dagger),
    "RAVIOLI": partial(interactive_cost, ravioli),
}


def costs(seed: int, method: str, depths: list[int], accuracy: float = 0.75) -> list[int]:
    """The questions that a method needs on a fresh tree of each depth."""
    rng = np.random.default_rng(seed)
    return [METHODS[method](Tree(depth, rng), accuracy, rng) for depth in depths]
