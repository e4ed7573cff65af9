"""The objectives and dual values of a proof file, worked out literally in python-flint's balls.

It shares no method with the verifier: every rival is listed, W is a sum over label sets, and
singular values are the roots of a characteristic polynomial.
"""

import itertools
from fractions import Fraction

from flint import arb, ctx, fmpq, fmpq_mat

PRECISION = 4000  # Bits. Enough for products of four entries from 1e-60 to 1e60.


def exact(x):
    if isinstance(x, list):
        return sum(map(exact, x), fmpq(0))
    return fmpq(*Fraction(x).as_integer_ratio())


def ball(x):
    return arb(exact(x))


def rows_of(matrix, width):
    return [[exact(dict(zip(*row, strict=True)).get(j, 0)) for j in range(width)] for row in matrix]


def inner(a, b):
    return sum((p * q for p, q in zip(a, b, strict=True)), fmpq(0))


def plus(x):
    return arb(x).max(arb(0))


def singular_values(rows):
    A = fmpq_mat(rows)
    P = A * A.transpose() if A.nrows() <= A.ncols() else A.transpose() * A
    roots = P.charpoly().complex_roots()
    values = [plus(root.real).nonnegative_part().sqrt() for root, k in roots for _ in range(k)]
    return sorted(values, key=lambda value: -value.mid())


def listed(problem):
    return [problem["X"][i] for i in problem.get("rows", range(len(problem["X"])))]


def row_weights(problem):
    return [exact(c) for c in problem.get("sample_weight", [1] * len(listed(problem)))]


def tree_terms(problem, hot):
    """Return the terms of wMTL, and the width of W, by descending from the root."""
    tasks, parent = problem["tasks"], dict(map(tuple, problem.get("parents", [])))
    if isinstance(tasks[0], list):
        names, tasks = range(len(tasks[0])), [[l for l, m in enumerate(r) if m] for r in tasks]
    else:
        names, tasks = sorted(set(tasks)), [[task] for task in tasks]
    inner_nodes = sorted(set(parent.values()))
    leaves = [name for name in names if name not in inner_nodes]
    nodes, K, terms = leaves + inner_nodes, len(hot[0]), []

    def children(a):
        return [b for b in nodes if parent.get(b) == a]

    def below(a, own):
        return (a in own) + sum(below(b, own) for b in children(a))

    for i, (own, c) in enumerate(zip(tasks, row_weights(problem), strict=True)):
        for siblings in map(children, [None, *inner_nodes]):
            q = [c * below(b, own) / max(1, len(own)) for b in siblings]
            if any(q):
                terms.append((i, [*map(nodes.index, siblings)], sum(q), [p / sum(q) for p in q]))
        for l, leaf in enumerate(leaves):
            if c and leaf in own:
                terms.append((i, [len(nodes) + l * K + k for k in range(K)], c / len(own), hot[i]))
    return terms, len(nodes) + len(leaves) * K


class Linear:
    """With `shared`, the objective is that of W and v together."""

    def __init__(self, problem):
        self.X, y = rows_of(listed(problem), problem["n_features"]), problem["y"]
        tasks, classes, self.terms = problem["tasks"], sorted(set(y)), []
        hot = [[fmpq(int(label == k)) for k in classes] for label in y]
        self.intercept = problem.get("intercept")
        self.l21, self.l1, self.shared = (exact(problem.get(w, 0)) for w in ("l21", "l1", "shared"))
        self.l21_squared, graph = (exact(problem.get(w, 0)) for w in ("l21_squared", "graph"))
        self.edges = [(s, t, graph * exact(weight)) for s, t, weight in problem.get("edges", [])]
        self.bounds = problem.get("bounds", [[[None]], [[None]]])
        if problem["model"] == "weighted":
            self.loss, lam = "multinomial", ball(problem["lam"])
            self.a, self.b, self.c = (0, 0, lam) if problem["penalty"] == "stl" else (lam, 0, 0)
            self.terms, self.width = tree_terms(problem, hot)
            return
        self.loss, names, weights = problem["loss"], sorted(set(tasks)), row_weights(problem)
        self.a, self.b, self.c = (ball(problem[w]) for w in ("trace_squared", "trace", "ridge"))
        self.K = K = len(classes) if self.loss == "multinomial" else 1
        self.delta = exact(problem.get("delta", 0))
        for i, task in enumerate(tasks):
            if self.loss in ("squared", "huber", "poisson"):
                target = [exact(y[i])]
            else:
                target = hot[i] if self.loss == "multinomial" else [hot[i][1] - hot[i][0]]
            if s := exact(problem["loss_scale"]) * weights[i]:
                if problem["task_mean"]:
                    s /= sum(c for c, t in zip(weights, tasks, strict=True) if t == task)
                self.terms.append((i, [names.index(task) * K + k for k in range(K)], s, target))
        self.width = len(names) * K

    def penalty(self, W):
        nuclear = sum(singular_values(W)) if self.a > 0 or self.b > 0 else 0
        total = (self.a * nuclear + self.b) * nuclear + self.c * arb(sum(inner(w, w) for w in W))
        lengths = sum(arb(inner(w, w)).sqrt() for w in zip(*W, strict=True))
        total += (self.l21_squared * lengths + self.l21) * lengths
        for weight, incidence in self.incidences():
            total += weight * sum(x**2 for x in (incidence * fmpq_mat(W)).entries())
        return total + self.l1 * sum(map(abs, fmpq_mat(W).entries()))

    def incidences(self):
        """Yield each edge's weight, and the matrix that takes W to w_s - w_t."""
        for s, t, weight in self.edges:
            marks = [[s * self.K + k, t * self.K + k] for k in range(self.K)]
            yield (
                weight,
                fmpq_mat([[(c == a) - (c == b) for c in range(self.width)] for a, b in marks]),
            )

    def ends(self, c, j):
        """Return the bounds on one entry of W."""
        rows = (side[c if len(side) > 1 else 0] for side in self.bounds)
        return [row[j if len(row) > 1 else 0] for row in rows]

    def objective(self, point):
        W = [[exact(w) for w in column] for column in point["W"]]
        b = [exact(b) for b in point.get("intercept", [0] * len(W))]
        if self.shared:
            v = [[exact(w) for w in column] for column in point["v"]]
            apart = fmpq_mat(W) - fmpq_mat(v * (len(W) // len(v)))
            total = self.penalty(apart.tolist()) + self.shared * sum(inner(w, w) for w in v)
        else:
            total = self.penalty(W)
        for i, columns, s, y in self.terms:
            z = [inner(self.X[i], W[c]) + b[c] for c in columns]
            if self.loss == "squared":
                loss = arb((y[0] - z[0]) ** 2)
            elif self.loss == "huber":
                r = abs(y[0] - z[0])
                loss = arb(r**2 if r <= self.delta else 2 * self.delta * r - self.delta**2)
            elif self.loss == "hinge":
                loss = arb(max(0, 1 - y[0] * z[0]))
            elif self.loss == "squared_hinge":
                loss = arb(max(0, 1 - y[0] * z[0]) ** 2)
            elif self.loss == "poisson":
                loss = arb(z[0]).exp() - y[0] + (y[0] * (arb(y[0]).log() - z[0]) if y[0] else 0)
            elif self.loss == "logistic":
                loss = arb(-y[0] * z[0]).exp().log1p()
            else:
                loss = sum(arb(z_k - inner(y, z)).exp() for z_k in z).log()
            total += s * loss
        return total

    def dual_value(self, dual):
        """The dual point must be feasible, and that is asserted."""
        M, total = [[fmpq(0)] * len(self.X[0]) for _ in range(self.width)], arb(0)
        sums = [fmpq(0)] * self.width
        for (i, columns, s, y), G in zip(self.terms, dual["G"], strict=True):
            g = [exact(G_k) / s for G_k in G]
            for c, G_k in zip(columns, G, strict=True):
                M[c] = [m + exact(G_k) * x for m, x in zip(M[c], self.X[i], strict=True)]
                sums[c] += exact(G_k)
            if self.loss == "poisson":  # The loss less g z is least where exp(z) = y + g.
                mean = y[0] + g[0]
                assert mean >= 0
                z = arb(mean or 1).log()  # At a mean of 0, the terms in z cancel.
                total += s * (g[0] * (1 - z) + (y[0] * (arb(y[0]).log() - z) if y[0] else 0))
                continue
            if self.loss in ("squared", "huber", "squared_hinge"):
                assert self.loss != "huber" or abs(g[0]) <= 2 * self.delta
                assert self.loss != "squared_hinge" or y[0] * g[0] <= 0
                total += s * (y[0] ** 2 - (y[0] + g[0] / 2) ** 2)
                continue
            p = [y_k + g_k for y_k, g_k in zip(y, g, strict=True)]
            if self.loss != "multinomial":
                p = [-y[0] * g[0], 1 + y[0] * g[0]]
            assert min(p) >= 0
            assert sum(p) == 1
            entropy = -sum(q * arb(q).log() for q in p if q)
            total += s * (p[0] if self.loss == "hinge" else entropy)
        assert not (self.intercept and any(sums))
        return total - self.cost(-fmpq_mat(M), dual)

    def cost(self, N, dual):
        """Return P(N). It takes the best threshold, whatever the dual's is."""
        total, spectral = arb(0), self.a > 0 or self.b > 0
        flows = [[exact(x) for x in row] for row in dual.get("flows", [])]
        for e, (weight, incidence) in enumerate(self.incidences() if flows else []):
            F = fmpq_mat(flows[e * self.K : (e + 1) * self.K])
            total += sum(x**2 for x in F.entries()) / (4 * weight)
            N -= incidence.transpose() * F
        B, A = (
            fmpq_mat([[exact(x) for x in row] for row in dual[key]]) if key in dual else 0 * N
            for key in ("box", "rowwise")
        )
        if not (spectral or self.c > 0 or self.l21_squared or self.l21 or self.l1):
            return total + self.support(N)
        total += self.support(B)
        for m in (N - B).transpose().tolist() if self.shared else []:
            total += sum(sum(m[k :: self.K]) ** 2 for k in range(self.K)) / (4 * self.shared)
        if not spectral:
            return total + self.by_features(N - B, self.c)
        m = singular_values((N - B - A).tolist())
        return total + self.by_features(A, 0) + conjugate(m, self.a, self.b, self.c)

    def support(self, B):
        entries = [
            (x, self.ends(c, j)) for c, row in enumerate(B.tolist()) for j, x in enumerate(row)
        ]
        return sum(x * exact(ends[x > 0]) for x, ends in entries if x)

    def by_features(self, A, ridge):
        """The best w for a feature is a multiple of its shrunken part of A."""
        shrunk = [[x - max(-self.l1, min(x, self.l1)) for x in m] for m in A.transpose().tolist()]
        m = [arb(m2).sqrt() for m2 in sorted((inner(u, u) for u in shrunk), reverse=True)]
        return conjugate(m, arb(self.l21_squared), arb(self.l21), ridge)


def conjugate(m, a, b, c):
    """The most of Σ m_j w_j - a (Σ w_j)² - b Σ w_j - c Σ w_j²: try each count of non-zero w_j."""
    if c == 0:
        assert a > 0 or not m[0] > b
        return plus(m[0] - b) * plus(m[0] - b) / (4 * a) if a > 0 else arb(0)
    best = arb(0)
    for k in range(1, len(m) + 1):
        nuclear = (sum(m[:k]) - k * b) / (2 * c + 2 * k * a)
        w = [plus((m_j - b - 2 * a * nuclear) / (2 * c)) for m_j in m]
        gain = sum((m_j - b - c * w_j) * w_j for m_j, w_j in zip(m, w, strict=True))
        best = best.max(gain - a * sum(w) * sum(w))
    return best


class FSpace:
    """A vector is a list of (coefficient, size, labels), each a sum of ψ(size, l) over labels."""

    def __init__(self, problem):
        self.problem, self.L = problem, len(problem["Y"][0])
        self.X = rows_of(problem["X"], problem["n_features"])
        self.c = row_weights(problem)
        self.sets = [{l for l in range(self.L) if row[l]} for row in problem["Y"]]
        sizes, cosine = range(1, self.L + 1), problem.get("similarity") == "cosine"
        self.weight = {
            (s, t): arb(s * t).rsqrt() if cosine else arb(2) / (s + t)
            for s, t in itertools.product(sizes, sizes)
        }

    def phi(self, A, coefficient=1):
        return [(coefficient, len(A), frozenset(A)) if A else (coefficient, 1, frozenset([self.L]))]

    def dot(self, u, v):
        pairs = itertools.product(u, v)
        terms = (p * q * len(A & B) * self.weight[s, t] for (p, s, A), (q, t, B) in pairs if A & B)
        return sum(terms, arb(0))

    def combine(self, weights, vectors):
        total = {}
        for weight, vector in zip(weights, vectors, strict=True):
            for p, s, A in vector:
                total[s, A] = total.get((s, A), 0) + weight * p
        return [(p, s, A) for (s, A), p in total.items()]

    def read(self, matrix):
        stride = self.L + 2
        return [
            [(exact(p), k // stride + 1, frozenset([k % stride])) for k, p in zip(*r, strict=True)]
            for r in matrix
        ]

    def columns(self, point):
        if "features" in point:
            return self.read(point["features"])
        samples = self.read(point["samples"]) if "samples" in point else [[] for _ in self.X]
        for i, rival, beta in point.get("multipliers", []):
            samples[i] += self.phi(self.sets[i], exact(beta)) + self.phi(rival, -exact(beta))
        return [self.combine(column, samples) for column in zip(*self.X, strict=True)]

    def squares(self, vectors):
        return sum(self.dot(v, v) for v in vectors)

    def weighted_squares(self, vectors):
        return sum(c * self.dot(v, v) for c, v in zip(self.c, vectors, strict=True))

    def difference(self, A, B):
        return self.phi(A) + self.phi(B, -1)


class Ridge(FSpace):
    def objective(self, point):
        W = self.columns(point)
        misses = [
            self.combine(x, W) + self.phi(A, -1) for x, A in zip(self.X, self.sets, strict=True)
        ]
        return self.weighted_squares(misses) + ball(self.problem["ridge"]) * self.squares(W)

    def dual_value(self, dual):
        E = self.read(dual["residuals"])
        pulls = [self.combine([c], [e]) for c, e in zip(self.c, E, strict=True)]
        M = [self.combine(column, pulls) for column in zip(*self.X, strict=True)]
        misses = [e + self.phi(A, -1) for e, A in zip(E, self.sets, strict=True)]
        fit = sum(self.c) - self.weighted_squares(misses)
        return fit - self.squares(M) / ball(self.problem["ridge"])


class Labeling(FSpace):
    """All-zero rows are left out."""

    def rivals(self, truth):
        sizes = range(self.L + 1)
        every = [set(A) for s in sizes for A in itertools.combinations(range(self.L), s)]
        near = self.problem["rivals"] == "neighbors"
        return [A for A in every if (len(A ^ truth) == 1 if near else truth != A)]

    def objective(self, point):
        W, slack = self.columns(point), arb(0)
        for c, x, truth in zip(self.c, self.X, self.sets, strict=True):
            z = self.combine(x, W)
            for rival in self.rivals(truth) if any(x) else []:
                step = self.difference(truth, rival)
                slack += c * plus(1 - self.dot(z, step) / self.squares([step]).sqrt())
        return self.squares(W) / 2 + ball(self.problem["C"]) * slack

    def dual_value(self, dual):
        total = -self.squares(self.columns(dual)) / 2
        for i, rival, beta in dual["multipliers"]:
            alpha = ball(beta) * self.squares([self.difference(self.sets[i], rival)]).sqrt()
            assert 0 <= alpha <= ball(self.problem["C"]) * self.c[i]
            assert set(rival) in self.rivals(self.sets[i])
            total += alpha
        return total


MODELS = {"multitask": Linear, "weighted": Linear, "fridge": Ridge, "labeling": Labeling}


def objective(problem, point):
    with ctx.workprec(PRECISION):
        return ends(MODELS[problem["model"]](problem).objective(point))


def dual_value(problem, dual):
    with ctx.workprec(PRECISION):
        return ends(MODELS[problem["model"]](problem).dual_value(dual))


def ends(x):
    """Return the ends of a ball as fractions. It must be too narrow to hide anything."""
    assert x.is_finite()
    assert x.rad() < arb(10) ** -150 * (1 + abs(x))
    tiny = arb(2) ** -PRECISION  # exp(-1e100) is no fraction that could be written down.
    pairs = (x - tiny).lower().man_exp(), (x + tiny).upper().man_exp()
    return [int(mantissa) * Fraction(2) ** int(exponent) for mantissa, exponent in pairs]
