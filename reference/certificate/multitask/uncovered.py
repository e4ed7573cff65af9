"""The lower bound where no penalty covers W: there is none, or only a graph and bounds.

What the flows leave of N = -M must then be exactly 0, except where it presses W against a bound.
Floats cannot make it so. They move G until it is so up to rounding, and then show that a change to
a few rows, within the conjugate's domain, takes away the rest. The bound is for that changed G.
Each group of tasks is a problem of its own. One for which this fails has G = 0, whose value is 0.
"""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from reference.certificate.multitask import equations, fenchel
from reference.certificate.multitask.conjugate import CLOSE
from reference.certificate.multitask.structure import Box, Graph
from reference.certificate.rounding import ALLOWANCE, SMALL, TINY, UNIT, Enclosure
from reference.problems.checks import Bools, Floats

ROUNDS = 16
INWARDS = 2.0**-40  # G shrinks by this share, so that a row on the domain's edge can move.
# Rows that must be 0 only tend to it. In turn, those under these shares of the largest are made 0.
NEGLIGIBLE = 1e-13, 1e-7
CLEAR = 1e-11  # Beside its terms, an entry of N that is this large keeps its sign.


class Point(NamedTuple):
    """A dual point, but for a change to some moves of each group, and what it is worth."""

    lower: float
    G: Floats
    pivots: dict[int, tuple]  # By group: those moves, and the equations that they must meet.
    flows: Floats
    pressed: Bools
    anchors: Bools


def settled(graph: Graph, E: Any, pressed: Bools, anchors: Bools) -> tuple[Any, Any]:
    """Split E into the box's part and flows, given that it sums to 0 in groups with no anchor.

    The box takes the `pressed` entries, and at a group's anchor the sum of the others.
    """
    rest = np.where(pressed, 0, E)
    total = np.where(anchors, graph.pooled(rest), 0)
    return E - rest + total, graph.routed(rest - total)


class Search:
    """Finds a dual point near the candidate's. Arrays in the shape of W are here (d, T, K)."""

    def __init__(self, block: fenchel.Block, graph: Graph, box: Box) -> None:
        self.block, self.graph, self.loss = block, graph, block.loss
        self.scored = fenchel.scored(block, accurate=False)
        _, self.A, self.y, s, self.g, self.upper, _ = self.scored
        self.g = np.where(np.isfinite(s[:, None] * self.g).all(), self.g, 0)
        self.sizes = self.A.sizes().adjoint
        self.s, self.d, self.upper = s[:, None], len(block.W), self.upper + graph.value(block.W)
        self.box, self.flows = Box(*map(graph.by_task, box)), graph.flows(block.W)
        self.equations, self.force = equations.Equations(block, graph), graph.part(self.flows)

    @np.errstate(all="ignore")
    def point(self, seconds: float, tol: float = 0) -> Point:
        """Return the best that is found. On large data, one within the gap `tol` will do."""
        deadline, found = time.monotonic() + seconds, []
        if tol and self.block.X.size > SMALL:
            found = list(self._unprojected())
            if found and found[0].lower >= (1 - 0.9 * tol) * self.upper:
                return found[0]
        for point in self._points(deadline):
            found.append(point)
            if point.lower >= (1 - CLOSE) * self.upper:
                break
        return max(found, key=lambda point: point.lower)

    def _unprojected(self) -> Iterator[Point]:
        """Try the candidate's own G, which from a solver is feasible but for its last digits.

        If every weight has a bound, G is pushed until all of N presses against them, which leaves
        no equation. Such a push is at hand where the features are positively correlated.
        """
        has_lower, has_upper = map(np.isfinite, self.box)
        pressed, way = has_lower | has_upper, has_upper.astype(float) - has_lower
        if pressed.any() and not (pressed.all() and self.block.b is None):
            return
        g = self.loss.into_domain(self.y, self.g) * (1 - INWARDS)
        N = self._pulled(g, accurate=False)
        if way.any():
            ways = np.concatenate([way, 0 * N.value[self.d :]])
            push = self.A @ ways.reshape(-1, g.shape[1])
            gain = way * self._shaped(self.A.adjoint(self.s * push))[: self.d]
            short = abs(way) * 4 * N.error[: self.d] - way * (N.value[: self.d] - self.force)
            steps = np.where(short > 0, short / np.where(gain > 0, gain, 0), 0).max(axis=(0, 2))
            if not np.isfinite(steps).all():
                return
            g = self.loss.into_domain(self.y, g - steps[self.block.task, None] * push)
            N = self._pulled(g, accurate=False)
        yield self._verified(g, N, pressed, pressed)

    def _points(self, deadline: float) -> Iterator[Point]:
        """Between two finite bounds the box can take anything, at a cost that may be the least."""
        closed = np.isfinite(self.box.upper - self.box.lower)
        for negligible in NEGLIGIBLE:
            N, pressed = self._project(negligible, deadline)
            yield self._verified(self.g, N, pressed, closed)
            if (closed & ~pressed).any():
                yield self._verified(self.g, N, pressed, pressed)
            is_small = (self.g != 0) & (abs(self.g) < NEGLIGIBLE[-1] * abs(self.g).max())
            if not is_small.any() or time.monotonic() > deadline:
                return

    def _project(self, negligible: float, deadline: float) -> tuple[Enclosure, Bools]:
        """Move g by least squares until the equations hold to rounding. Nothing rests on this."""
        graph, loss, y, s, d = self.graph, self.loss, self.y, self.s, self.d
        largest, heaviest, sizes = abs(self.g).max(), abs(s * self.g).max(), self.sizes
        W, pull = graph.by_task(self.block.W), graph.part(2 * graph.weights[None], 1)
        size = self._shaped(sizes(s * largest + 0 * y))[:d] + pull * abs(W) + abs(self.force)

        def presses(B: Floats) -> Bools:
            """The box charges |B| times the distance. G or flows charge about its square."""
            distance = abs(self.box.towards(B) - W)
            is_cheaper = distance * np.maximum(
                size * (size / (self.upper + TINY)), 2 * pull
            ) <= abs(B)
            is_cheaper |= distance * abs(B) <= CLOSE * self.upper / W.size
            return (is_cheaper & (abs(B) > CLEAR * size)) | (self.box.lower == self.box.upper)

        N = self._pulled(self.g, accurate=self.block.X.size <= SMALL)
        pressed = presses(N.value[:d] - self.force)
        for round_ in range(ROUNDS):
            E, before = N.value[:d] - self.force, None
            while not np.array_equal(before, pressed):  # type: ignore[arg-type]
                B = settled(graph, E, pressed, self._anchors(E, pressed, pressed))[0]
                before, pressed = pressed, pressed & presses(B)
            wanted, left = self._wanted(pressed), self._summed(N.value)
            noise = 8 * UNIT * self._summed(self._shaped(sizes(abs(s * self.g))))
            is_off = (wanted & (abs(left) > noise)).any(axis=(0, 2)) | (round_ == 0)
            if not is_off.any() or (round_ and time.monotonic() > deadline):
                break
            g, room = self.g.copy(), s * np.minimum(loss.room(y, self.g), largest)
            movable = self.equations.spanning(room > 0, room)
            for group in np.unique(graph.group[is_off]):
                system = self.equations.system(group, movable, wanted)
                if system and system.A.size:
                    A, moves, own = system
                    weights = np.sqrt(room[moves] / room.max())
                    g[moves] += equations.least_change(A, weights, left[own]) / s[moves[0], 0]
            g[(abs(g) < negligible * largest) & (abs(s * g) < negligible * heaviest)] = 0
            moved = np.isin(graph.group, graph.group[is_off])[self.block.task, None]
            g = np.where(moved, loss.into_domain(y, g) * (1 - INWARDS), self.g)
            self.g = np.where(np.isfinite(s * g).all(), g, 0)
            N = self._pulled(self.g, accurate=True)
        return N, pressed

    def _verified(self, g: Floats, N: Enclosure, pressed: Bools, spare: Bools) -> Point:
        """Enclose the change that meets the equations exactly, and bound the dual value there."""
        graph, loss, y, s, d = self.graph, self.loss, self.y, self.s, self.d
        G, task, K = s * g, self.block.task, y.shape[1]
        anchors = self._anchors(N.value[:d] - self.force, pressed, spare)
        wanted, room = self._wanted(anchors), loss.room(y, G / s)
        rounding = 2 * (graph.T + 2) * UNIT
        left = Enclosure(self._summed(N.value), self._summed(N.error + rounding * abs(N.value)))
        change, error = np.zeros((2, *G.shape))
        systems, failed = {}, np.zeros(len(graph.groups), bool)
        weights = np.sqrt(s * np.clip(room, TINY, abs(g).max() or 1))
        movable = self.equations.spanning((room > 0) | (G != 0), weights)
        for group in np.unique(graph.group[wanted.any(axis=(0, 2))]):
            system = self.equations.system(group, movable, wanted)
            failed[group] = system is None
            if system and system.A.size:
                A, moves, own = system
                pivots, kept = equations.basis(A, weights[moves])
                kept.sort()
                own, at = tuple(a[kept] for a in own), tuple(a[pivots] for a in moves)
                b = Enclosure(left.value[own], left.error[own])
                change[at], error[at] = equations.solved(A[np.ix_(pivots, kept)].T, b)
                systems[group] = at, own

        # The changed row is a mean of K points, each of which differs from g in one entry.
        dependent, g = self.equations.dependent, G / s
        reach = K * np.where(dependent, 0, (abs(change) + error) / s + 8 * UNIT * abs(g))
        failed[graph.group[task[~(2 * reach <= room).all(axis=1)]]] = True
        change, error, reach = (np.where(2 * reach <= room, a, 0) for a in (change, error, reach))
        ends = [[loss.conjugate(y, g + way * reach * k) for k in np.eye(K)] for way in (-1, 1)]
        values = np.max(ends, axis=0).mean(axis=0)
        values += ALLOWANCE * abs(values) + loss.conjugate_error(y, g)
        costs = np.bincount(task, s[:, 0] * values, graph.T) + TINY * (1 + s.sum())

        error += dependent * (error + K * UNIT * abs(change)).sum(axis=1, keepdims=True)
        change -= dependent * change.sum(axis=1, keepdims=True)
        added = self.A.enclosed_adjoint(change, False, Enclosure(0 * change, error))
        value = N.value - self._shaped(added.value)
        N = Enclosure(value, N.error + self._shaped(added.error) + UNIT * abs(value))
        if self.block.of_residual:  # The last feature is y.
            costs += (N.error[-1] + ALLOWANCE * abs(N.value[-1]) - N.value[-1]).sum(axis=1)

        E = N.value[:d] - self.force
        error = N.error[:d] + rounding * (abs(E) + graph.part(abs(self.flows), 1))
        B, F = settled(graph, E, pressed, anchors)
        rest = np.where(pressed, 0, error)
        total = anchors * graph.pooled(rest)
        costs += self.box.support(Enclosure(B, error - rest + total)).sum(axis=(0, 2))
        F = abs(self.flows + F) + abs(graph.routed(rest + total))
        costs += np.bincount(graph.first, graph.conjugate(F) * (1 + ALLOWANCE), graph.T)

        worth = -np.bincount(graph.group, costs + rounding * abs(costs))
        good = ~failed & np.isfinite(worth) & (worth > 0)
        G = np.where(good[graph.group[task], None], G, 0)
        flows = np.where(good[graph.group[graph.first], None], self.flows, 0)
        shown = {group: system for group, system in systems.items() if good[group]}
        return Point(float(worth[good].sum()), G, shown, flows, pressed, anchors)

    def _pulled(self, g: Floats, accurate: bool) -> Enclosure:
        """Enclose N, with a row for any intercepts and then one for any targets."""
        G = self.s * g
        low, _ = self.loss.remainder(self.y, G, None, self.s, accurate)
        M, error = map(self._shaped, self.A.enclosed_adjoint(G, accurate, low))
        return Enclosure(-M, error + TINY * (self._shaped(self.sizes(abs(G))) > 0))

    def _shaped(self, M: Floats) -> Floats:
        return M.reshape(-1, self.graph.T, self.y.shape[1])

    def _summed(self, N: Floats) -> Floats:
        """Return the left side of each equation."""
        of_intercepts = N[self.d] if self.block.b is not None else np.zeros(N[0].shape)
        return np.vstack([self.graph.pooled(N[: self.d]), of_intercepts[None]])

    def _wanted(self, held: Bools) -> Bools:
        """Mark the equations, given where the box takes a part."""
        of_intercepts = np.full_like(held[:1], self.block.b is not None)
        wanted = np.vstack([self.graph.pooled(held * 1) == 0, of_intercepts])
        if self.equations.dependent.any():  # The classes' equations sum to 0, which implies one.
            wanted[..., -1] &= ~wanted.all(axis=2)
        return wanted

    def _anchors(self, E: Floats, pressed: Bools, spare: Bools) -> Bools:
        """Mark in each group the task that is pressed hardest, or else a `spare` one, if any."""
        rank, anchors = np.where(pressed, abs(E), np.where(spare, -1, -2)), pressed | spare
        for tasks in (tasks for tasks in self.graph.groups if len(tasks) > 1):
            anchors[:, tasks] &= rank[:, tasks].argmax(axis=1)[:, None] == np.c_[: len(tasks)]
        return anchors
