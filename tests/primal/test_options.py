"""Sparse penalties, shared weights, row weights and trees, against plain NumPy and scikit-learn.

The route is called directly, so that nothing here rests on the certificate.
"""

import dataclasses

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import softmax
from sklearn.linear_model import ElasticNet, Lasso, MultiTaskElasticNet, MultiTaskLasso, Ridge

import reference as ref
from reference import routes
from reference.primal.solving import stage2
from reference.primal.weighted import program
from reference.problems.weighted import NORMALIZERS
from reference.solutions import WeightedSolution

TOL = 1e-7
OPTIONS = {"tol": TOL, "time_limit": None, "solver": None, "form": None}
CLOSE = {"rtol": 0, "atol": 1e-4}  # An objective good to TOL leaves a point about √TOL off.
TIGHT = {"tol": 1e-14, "max_iter": 1_000_000}

rng = np.random.default_rng(0)
X = rng.normal(size=(18, 4))
TASKS, CLASSES, COUNTS = np.arange(18) % 2, np.arange(18) // 2 % 3, rng.integers(1, 4, 18)
COUNTS[[0, 7]] = 0
COPIES = np.repeat(np.arange(18), COUNTS)
VALUES = X @ [1, -2, 0, 0] + TASKS * X[:, 2] + rng.normal(size=18) + 3


def solve(problem):
    return routes.SOLVERS["primal"]()[type(problem)].solve(problem, **OPTIONS)


@pytest.mark.parametrize("shape", [(20, 5), (6, 15)], ids=["tall", "wide"])
@pytest.mark.parametrize(
    ("model", "norm"),
    [
        (MultiTaskLasso(0.2, **TIGHT), "l21"),
        (MultiTaskElasticNet(0.2, l1_ratio=0.7, **TIGHT), "l21"),
        (Lasso(0.2, **TIGHT), "l1"),
        (ElasticNet(0.2, l1_ratio=0.7, **TIGHT), "l1"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_sparse_penalties_agree_with_scikit_learn(model, norm, shape):
    rng = np.random.default_rng(1)
    X = 7 * rng.normal(size=shape) + 2
    Y = X[:, :2] @ rng.normal(size=(2, 3)) + rng.normal(size=(len(X), 3))
    weights = {norm: 0.2 * model.l1_ratio, "ridge": 0.1 * (1 - model.l1_ratio)}
    problem = ref.MultiTaskProblem(X, Y, loss_scale=0.5, task_mean=True, intercept=True, **weights)
    solution = solve(problem)
    np.testing.assert_allclose(solution.W, model.fit(X, Y).coef_.T, **CLOSE)
    np.testing.assert_allclose(solution.intercept, model.intercept_, **CLOSE)


def test_a_shared_ridge_is_one_ridge_on_a_common_block_and_a_block_for_each_task():
    blocks = np.hstack(
        [X / np.sqrt(0.3), *(X * (t == TASKS)[:, None] / np.sqrt(2) for t in (0, 1))]
    )
    v, *u = Ridge(1, fit_intercept=False).fit(blocks, VALUES, COUNTS).coef_.reshape(3, 4)
    v, u = v[:, None] / np.sqrt(0.3), np.transpose(u) / np.sqrt(2)
    problem = ref.MultiTaskProblem(X, VALUES, TASKS, ridge=2, shared=0.3, sample_weight=COUNTS)
    solution = solve(problem)
    np.testing.assert_allclose(solution.v, v, **CLOSE)
    np.testing.assert_allclose(solution.W, v + u, **CLOSE)


@pytest.mark.parametrize("shared", [None, 0.4])
@pytest.mark.parametrize("penalty", [{"trace_squared": 0.5}, {"l21": 0.3, "l1": 0.2, "ridge": 0.1}])
def test_the_documented_dual_value_meets_the_documented_objective(penalty, shared):
    options = {"shared": shared, "sample_weight": COUNTS / 2, "task_mean": True, "loss_scale": 9}
    problem = ref.MultiTaskProblem(X, CLASSES, TASKS, loss="multinomial", **options, **penalty)
    solution = solve(problem)
    s, G, used = 9 * COUNTS / np.bincount(TASKS, COUNTS)[TASKS], solution.dual, COUNTS > 0
    M = np.hstack([X[t == TASKS].T @ G[t == TASKS] for t in (0, 1)])
    U = solution.W - (np.tile(solution.v, 2) if shared else 0)
    upper = -s @ np.log(softmax(solution.scores(X, TASKS), axis=1)[np.arange(18), CLASSES])
    p = G[used] / s[used, None] + problem.targets[used]
    lower = -s[used] @ (p * np.log(p)).sum(axis=1)
    if "l21" in penalty:
        upper += 0.3 * np.linalg.norm(U, axis=1).sum() + 0.2 * abs(U).sum() + 0.1 * (U**2).sum()
        e = np.maximum(np.linalg.norm(np.maximum(abs(M) - 0.2, 0), axis=1) - 0.3, 0)
        lower -= e @ e / 0.4
    else:
        upper += 0.5 * np.linalg.norm(U, "nuc") ** 2
        lower -= np.linalg.norm(M, 2) ** 2 / 2
    if shared:
        upper += shared * (solution.v**2).sum()
        lower -= ((M[:, :3] + M[:, 3:]) ** 2).sum() / (4 * shared)
    assert lower == pytest.approx(upper, rel=TOL)
    assert not G[~used].any()


@pytest.mark.parametrize("task_mean", [False, True])
@pytest.mark.parametrize("loss", ["squared", "logistic", "hinge", "multinomial"])
def test_integer_weights_equal_repeated_rows_in_multi_task_learning(loss, task_mean):
    y = {"squared": VALUES, "multinomial": CLASSES}.get(loss, CLASSES > 0)
    options = {"loss": loss, "task_mean": task_mean, "intercept": True, "shared": 0.5}
    options |= {"ridge": 0.1, "l21": 0.05}
    weighed = solve(ref.MultiTaskProblem(X, y, TASKS, sample_weight=COUNTS, **options))
    copied = solve(ref.MultiTaskProblem(X[COPIES], y[COPIES], TASKS[COPIES], **options))
    np.testing.assert_allclose(weighed.W, copied.W, **CLOSE)
    np.testing.assert_allclose(weighed.v, copied.v, **CLOSE)


def test_a_task_with_no_weight_gets_the_shared_weights_and_no_intercept():
    options = {"ridge": 1, "shared": 1, "intercept": True, "task_mean": True}
    both = solve(ref.MultiTaskProblem(X, VALUES, TASKS, sample_weight=1 - TASKS, **options))
    alone = solve(ref.MultiTaskProblem(X[::2], VALUES[::2], **options))
    np.testing.assert_allclose(both.W, np.hstack([alone.W, alone.v]), **CLOSE)
    assert both.intercept.tolist() == [pytest.approx(alone.intercept[0], abs=1e-4), 0]


SETS = rng.random((18, 3)) < 0.4


@pytest.mark.parametrize("C", [1e-4, 0.5, 1e3])
def test_integer_weights_equal_repeated_rows_in_mml(C):
    weighed = solve(ref.LabelingProblem(X, SETS, C=C, sample_weight=COUNTS))
    copied = solve(ref.LabelingProblem(X[COPIES], SETS[COPIES], C=C))
    np.testing.assert_allclose(weighed.W / min(C, 1), copied.W / min(C, 1), **CLOSE)
    alpha = weighed.multipliers
    assert (alpha.values / COUNTS[alpha.rows]).max() == pytest.approx(C)


def test_weighted_ridge_in_f_space_is_scikit_learns_with_the_documented_dual():
    solution = solve(ref.FSpaceRidgeProblem(X, SETS, ridge=2, sample_weight=COUNTS))
    Phi = solution.embedding[(SETS[:, None] == solution.label_sets).all(axis=2).argmax(axis=1)]
    W = Ridge(2, fit_intercept=False).fit(X, Phi, COUNTS).coef_
    np.testing.assert_allclose(solution.W, W, **CLOSE)
    np.testing.assert_allclose(solution.dual, COUNTS[:, None] * (Phi - X @ W.T), **CLOSE)


# The nodes, in the order of their columns: crime, sf, tools, tv; books, hardware, media.
PARENTS = {"sf": "books", "crime": "books", "books": "media", "tv": "media", "tools": "hardware"}
NODES = np.resize(["sf", "crime", "tv", "tools", "books", "sf", "media"], 18)
COLUMN = {"crime": 0, "sf": 1, "tools": 2, "tv": 3, "books": 4, "hardware": 5, "media": 6}
LEAVES = list(COLUMN)[:4]


def tree(**options):
    options = {"parents": PARENTS, "sample_weight": COUNTS, "penalty": "stl"} | options
    return ref.WeightedMultiTaskProblem(X, CLASSES > 0, NODES, 0.5, **options)


def path(node):
    return [node, *path(PARENTS[node])] if node in PARENTS else [node]


def gates(E, node):
    """Return the product of the gates down to a node, from the exponentials of the scores."""
    p = 1
    for a in path(node):
        siblings = [COLUMN[b] for b in COLUMN if PARENTS.get(b) == PARENTS.get(a)]
        p = p * E[..., COLUMN[a]] / E[..., siblings].sum(axis=-1)
    return p


def leaf_and_class(W, normalizer):
    """Return p(l, y | x), as (n, T, K)."""
    E = np.exp(X @ W.reshape(4, 15))
    experts = E[:, 7:].reshape(18, 4, 2)
    if normalizer == "nested":
        gate = np.transpose([gates(E, leaf) for leaf in LEAVES])
        return gate[:, :, None] * experts / experts.sum(axis=2, keepdims=True)
    gate = np.transpose([E[:, [COLUMN[a] for a in path(leaf)]].prod(axis=1) for leaf in LEAVES])
    terms = gate[:, :, None] * experts
    return terms / terms.sum(axis=(1, 2), keepdims=True)


def stage1_loss(Z):
    loss = 0
    for E, node, y, count in zip(
        np.exp(Z.reshape(18, 15)), NODES, CLASSES > 0, COUNTS, strict=True
    ):
        loss -= count * np.log(gates(E, node))
        if node in LEAVES:
            expert = E[7:].reshape(4, 2)[COLUMN[node]]
            loss -= count * np.log(expert[int(y)] / expert.sum())
    return loss


def stage2_loss(W, normalizer):
    p = leaf_and_class(W, normalizer).sum(axis=1)
    return -COUNTS @ np.log(np.where(CLASSES > 0, p[:, 1], p[:, 0]))


def test_stage_1_on_a_tree_minimises_its_definition_and_gives_its_gradient():
    def objective(w):
        return stage1_loss(X @ w.reshape(4, 15)) + 0.5 * w @ w

    solution = solve(tree())
    np.testing.assert_allclose(approx_fprime(solution.W.ravel(), objective), 0, **CLOSE)
    gradient = approx_fprime((X @ solution.W).ravel(), stage1_loss).reshape(18, 15)
    np.testing.assert_allclose(solution.dual, gradient, **CLOSE)


def test_rows_that_stop_at_inner_nodes_train_no_expert():
    marks = np.eye(4)[2 + TASKS]
    solution = solve(ref.WeightedMultiTaskProblem(X, CLASSES, marks, 1, parents={0: 2, 1: 3}))
    np.testing.assert_allclose(np.delete(solution.W, [2, 3], axis=1), 0, **CLOSE)
    assert abs(solution.W[:, 2]).max() > 0.01


@pytest.mark.parametrize("normalizer", NORMALIZERS)
def test_predictions_on_a_tree_follow_the_definition(normalizer):
    W = np.random.default_rng(2).normal(size=(4, 15))
    solution, p = WeightedSolution(tree(normalizer=normalizer), W), leaf_and_class(W, normalizer)
    np.testing.assert_allclose(solution.task_proba(X), p.sum(axis=2))
    np.testing.assert_allclose(solution.predict_proba(X), p.sum(axis=1))
    below = np.array([[node in path(leaf) for leaf in LEAVES] for node in NODES])
    given = (p * below[:, :, None]).sum(axis=1)
    fixed = solution.predict_proba(X, "fix", tasks=NODES)
    np.testing.assert_allclose(fixed, given / given.sum(axis=1, keepdims=True))
    far = solution.predict_proba(1e4 * X, "fix", tasks=NODES)  # p(node | x) underflows.
    np.testing.assert_allclose(far.sum(axis=1), 1)


@pytest.mark.parametrize("normalizer", NORMALIZERS)
def test_the_convex_step_majorises_stage_2_on_a_tree_and_touches_it(normalizer):
    problem = tree(normalizer=normalizer)
    anchor, *others = np.random.default_rng(3).normal(size=(4, 4, 15))
    Y = np.eye(2)[problem.class_index]
    f, h, G = stage2.mixture_loss(Y, X @ anchor, normalizer, problem.parent_index, COUNTS)
    assert f == pytest.approx(stage2_loss(anchor, normalizer))
    gradient = approx_fprime(anchor.ravel(), lambda w: stage2_loss(w, normalizer))
    np.testing.assert_allclose((X.T @ G).ravel(), gradient, **CLOSE)
    model = program(problem, "nuclear", False, COUNTS[:, None] * h)

    def excess(W):
        model.linear.W.value = W
        bound = model.loss.cost.value
        return bound + COUNTS @ (h * np.log(h)).sum(axis=1) - stage2_loss(W, normalizer)

    assert excess(anchor) == pytest.approx(0, abs=1e-10)
    assert min(map(excess, others)) > 0


@pytest.mark.thorough
@pytest.mark.parametrize("normalizer", NORMALIZERS)
def test_stage_2_on_a_tree_ends_where_bfgs_finds_nothing_lower(normalizer):
    def objective(w):
        return stage2_loss(w, normalizer) + 0.5 * w @ w

    problem = tree(normalizer=normalizer, refine=True)
    stage1 = solve(problem)
    refined = stage2.refine(problem, stage1, **OPTIONS | {"tol": 1e-6})
    w = refined.W.ravel()
    assert refined.stationarity <= 1e-6
    assert objective(w) < objective(stage1.W.ravel())
    assert minimize(objective, w).fun == pytest.approx(objective(w), rel=1e-4)


def test_integer_weights_equal_repeated_rows_on_a_tree():
    weighed = tree(penalty="mtfl")
    rows = {"X": X[COPIES], "y": weighed.y[COPIES], "tasks": NODES[COPIES], "sample_weight": None}
    copied = dataclasses.replace(weighed, **rows)
    np.testing.assert_allclose(solve(weighed).W, solve(copied).W, **CLOSE)
