"""The two questions put to Z3: does a condition follow, and can some conditions be met?

Z3 sees no quantifier and no sum. Each opaque part becomes a real variable, with what defines it.
Its effort is counted in its own steps, so an answer does not depend on how busy the machine is.
"""

import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import sympy
import z3

from proofs.logic import terms
from proofs.logic.sums import All, Binder, symbols_in
from proofs.steps import ProofError

EFFORT = 400_000  # Z3's `rlimit` for one attempt.
CONNECTIVES = {terms.Not: "not", terms.And: "and", terms.Implies: "=>"}
COMPARISONS = {terms.NonNegative: ">=", terms.IsZero: "="}


def follows(goal: Any, near: Sequence[Any], far: Sequence[Any]) -> bool:
    """Return whether Z3 proves `goal` from some of the facts. "Unknown" counts as no.

    It first takes each product as a variable of its own, which is quick. It then multiplies out,
    with more of the facts each time. Every attempt knows less than is true, so any proof is sound.
    """
    facts, denial = [*far, *near], terms.Not(goal)
    if goal == terms.TRUE or _Question([*facts, denial], linear=True).answer("smt") == z3.unsat:
        return True
    selections = [_about(facts, [goal]), _about(facts, [goal, *near]), facts]
    for selection in dict.fromkeys(map(tuple, selections)):
        question = _Question([*selection, denial])
        for method in ("qfnra-nlsat", "smt"):
            answer = question.answer(method)
            if answer == z3.unsat:
                return True
            if answer == z3.sat:
                break
    return False


def can_hold(conditions: Sequence[Any]) -> bool:
    """Return whether numbers were found that meet the conditions, whose sizes must be fixed.

    Z3 knows nothing of exp and ln. Conditions with them are evaluated by sympy, at seeded points
    that meet the others.
    """
    if any(c.has(Binder, All) for c in conditions):
        raise ProofError("an example must fix the length of every sum")
    conditions = [part for c in conditions for part in _conjuncts(c)]
    hard = [c for c in conditions if c.has(terms.Exp, terms.Log)]
    easy = [c for c in conditions if c not in hard]
    if not hard:
        question = _Question(easy, whole=True)
        return any(question.answer(method) == z3.sat for method in ("smt", "qfnra-nlsat"))
    unknowns = dict.fromkeys(x for c in conditions for x in _leaves(c))
    for seed in range(10):
        point = _point(easy, list(unknowns), random.Random(seed))
        if point and all(_value(c, point) == 1 for c in conditions):
            return True
    return False


class _Question:
    """Conditions in SMT-LIB. `whole` keeps whole numbers whole, which an example needs."""

    def __init__(self, conditions: Iterable[Any], linear: bool = False, whole: bool = False):
        self.linear, self.whole = linear, whole
        self.names: dict[Any, str] = {}
        self.facts: dict[str, None] = {}
        self.applications: dict[Any, list[tuple[str, Sequence[Any]]]] = {}
        self.number, self.truth = cache(self._number), cache(self._truth)
        for c in conditions:
            self.facts[self.truth(c)] = None

    def answer(self, method: str) -> Any:
        context = z3.Context()
        self.solver = z3.Tactic(method, context).solver()
        self.solver.set("rlimit", EFFORT)
        lines = [f"(declare-const {name} Real)" for name in self.names.values()]
        self.solver.from_string("\n".join(lines + [f"(assert {fact})" for fact in self.facts]))
        return self.solver.check()

    def _truth(self, c: Any) -> str:
        if c.is_Rational:
            return "true" if c else "false"
        if c.func in CONNECTIVES:
            return f"({CONNECTIVES[c.func]} {' '.join(map(self.truth, c.args))})"
        if c.func not in COMPARISONS:
            raise ProofError(f"`every` may stand only at the top, or after `implies`: {c}")
        x = self.number(c.args[0])
        if _is_whole(c.args[0]):  # All that Z3 is told of whole numbers: none lies beside 0.
            self.facts[f"(or (= {x} 0.0) (>= {x} 1.0) (<= {x} (- 1.0)))"] = None
        return f"({COMPARISONS[c.func]} {x} 0.0)"

    def _number(self, x: Any) -> str:
        if x in self.names:
            return self.names[x]
        if x.is_Rational:
            size = f"(/ {abs(x.p)}.0 {x.q}.0)"
            return size if x >= 0 else f"(- {size})"
        if isinstance(x, terms.Condition):
            return f"(ite {self.truth(x)} 1.0 0.0)"
        if isinstance(x, terms.If):
            return f"(ite {self.truth(x.args[0])} {' '.join(map(self.number, x.args[1:]))})"
        if x.is_Add:
            return f"(+ {' '.join(map(self.number, x.args))})"
        if x.is_Mul and x.args[0].is_Rational:
            return f"(* {' '.join(map(self.number, x.as_coeff_Mul()))})"
        if (x.is_Mul or x.is_Pow) and not self.linear:
            factors = x.args if x.is_Mul else [x.base] * int(x.exp)
            return f"(* {' '.join(map(self.number, factors))})"
        name = self.names[x] = f"v{len(self.names)}"
        self.facts |= dict.fromkeys(self._definition(x, name))
        return name

    def _definition(self, x: Any, v: str) -> list[str]:
        facts = [f"(is_int {v})"] if self.whole and _is_whole(x) else []
        if x.is_Symbol:
            return [*facts, f"(>= {v} 0.0)"] if x.is_nonnegative else facts
        if x.is_Mul or x.is_Pow:
            return facts
        if isinstance(x, terms.Reciprocal | terms.Root) and not self.linear:
            a = self.number(x.args[0])
            if isinstance(x, terms.Reciprocal):
                return [f"(ite (= {a} 0.0) (= {v} 0.0) (= (* {v} {a}) 1.0))"]
            facts.append(f"(=> (>= {a} 0.0) (and (>= {v} 0.0) (= (* {v} {v}) {a})))")
        # A function takes equal values at equal arguments.
        function, arguments = _as_application(x)
        earlier = list(self.applications.setdefault(function, []))
        self.applications[function].append((v, arguments))
        for other, others in earlier:
            same = terms.And(*(terms.IsZero(a - b) for a, b in zip(arguments, others, strict=True)))
            if same != terms.FALSE:
                facts.append(f"(=> {self.truth(same)} (= {v} {other}))")
        return facts


@lru_cache(maxsize=2**14)
def _is_whole(x: Any) -> bool:
    if x.is_Add or x.is_Mul or x.is_Pow:
        return all(map(_is_whole, x.args))
    return bool(x.is_integer)


@lru_cache(maxsize=2**14)
def _as_application(x: Any) -> tuple[Any, Sequence[Any]]:
    """Return a function and its arguments. Those of a sum are its limits and its free indices."""
    if not isinstance(x, Binder):
        return (x.func, len(x.args)), x.args
    arguments = list(x.args[2])

    def pattern(part: Any) -> Any:
        if _is_whole(part) and not any(s.name.startswith("@") for s in symbols_in(part)):
            arguments.append(part)
            return None
        return (part.func, *map(pattern, part.args)) if part.args else part

    return (x.func, x.args[1], pattern(x.args[0])), arguments


@lru_cache(maxsize=2**14)
def _leaves(x: Any) -> tuple[Any, ...]:
    """Return the unknowns in x: its symbols, entries and sums."""
    if x.is_Symbol or isinstance(x, Binder | sympy.core.function.AppliedUndef):
        return (x,)
    return tuple(dict.fromkeys(itertools.chain(*map(_leaves, x.args))))


def _about(facts: Sequence[Any], topics: Sequence[Any]) -> list[Any]:
    """Return the facts with no unknown but those of the topics, and indices."""
    known = {x for topic in topics for x in _leaves(topic)}
    return [
        fact
        for fact in facts
        if all(x in known or (x.is_Symbol and x.is_integer) for x in _leaves(fact))
    ]


def _conjuncts(c: Any) -> Iterator[Any]:
    if isinstance(c, terms.And):
        for part in c.args:
            yield from _conjuncts(part)
    else:
        yield c


def _point(conditions: list[Any], unknowns: list[Any], draw: random.Random) -> dict[Any, Any]:
    """Give each unknown in turn a drawn value if the conditions allow it, and Z3's if not."""
    point = {}
    for x in unknowns:
        value = sympy.Rational(1 + int(7 * draw.random()), 16)
        for extra in ([terms.IsZero(x - value)], []):
            question = _Question([*conditions, *extra], whole=True)
            question.number(x)
            if question.answer("smt") == z3.sat:
                break
        else:
            return {}
        found = question.solver.model().eval(z3.Real(question.names[x], question.solver.ctx), True)
        if not z3.is_rational_value(found):
            return {}
        point[x] = sympy.Rational(found.as_fraction())
        conditions = [*conditions, terms.IsZero(x - point[x])]
    return point


def _value(x: Any, point: dict[Any, Any]) -> Any:
    """Return x at a point, with the true exp and ln. An undecided comparison raises."""
    if x in point or not x.args:
        return point.get(x, x)
    parts = [_value(part, point) for part in x.args]
    if x.func in COMPARISONS:
        sign = sympy.sign(sympy.expand(sympy.expand_log(parts[0], factor=True)))
        if not sign.is_Rational:
            raise ProofError(f"the sign of {parts[0]} is not certain")
        return x.func(sign)
    if isinstance(x, terms.Reciprocal):
        return 1 / parts[0] if parts[0] != 0 else parts[0]
    if isinstance(x, terms.Log):  # Outside its domain, any value will do.
        return sympy.log(parts[0]) if parts[0] > 0 else sympy.S.Zero
    return {terms.Exp: sympy.exp, terms.Root: sympy.sqrt}.get(x.func, x.func)(*parts)
