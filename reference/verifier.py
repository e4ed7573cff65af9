"""Check a proof of bounds on an optimum. This file stands alone: python -I -S verifier.py FILE.

The exit code is 0 if the proof is accepted, 1 if it is rejected, and 2 if it cannot be read.

A proof holds a problem, a point and a dual point. The objective at the point is at least the
optimum. The dual value, if the dual point is feasible, is at most the optimum. Products of matrices
are exact, in integers. Everything after them is enclosed in intervals that are rounded outwards.
Nothing in the witness is trusted, and nothing is repaired. docs/proof-files.md gives the format.

Equation numbers are those of Kazawa et al. (MML), and section numbers those of Hamaguchi et al.
"""

import gc
import gzip
import hashlib
import json
import math
import re
import reprlib
import sys
import zlib
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from dataclasses import fields as fields_of
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal, DecimalException
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain, combinations, cycle, groupby
from operator import mul
from typing import Any, ClassVar, NamedTuple, TypeVar

FORMAT, VERSION = "reference-proof", 2

MAX_BYTES = 2**28  # Of the file, once decompressed.
MAX_VALUES = 25_000_000  # Commas and opening brackets in the file, and entries of a matrix.
MAX_DIGITS = 40  # Characters of a float, and digits of an integer.
MAX_TEXT = 20_000  # Characters of a number that is written as text.
MAX_BITS = 70_000  # Of a common denominator.
MAX_LABELS = 1000
MAX_SWEPT = 18  # Labels, if a dual leaves multipliers unlisted, so that every set is scored.
MAX_SCORE = 100_000  # That the Poisson loss takes the exponential of.
MAX_STEPS = 2_000_000_000  # A step is about one product of integers.
SLOW = 200  # The steps that are charged for one piece of work in fractions or intervals.
WORD = 6000  # The bits of an integer whose products are charged as one step.
PRECISIONS = range(30, 2101)  # The digits that a proof may ask for. The first is the default.
SPELLING = re.compile(r"-?[0-9]+(/0*[1-9][0-9]*|(\.[0-9]+)?(e[-+]?[0-9]{1,3})?)")

T = TypeVar("T")
Vector = list[Fraction]


class Refusal(Exception):
    """The proof is not accepted. `rule` names the rule of the specification that it breaks."""

    code, word = 1, "REJECTED"

    def __init__(self, rule: str, reason: str) -> None:
        super().__init__(f"{reason} (rule: {rule})")
        self.rule = rule


class Unreadable(Refusal):
    """The file is malformed or past a limit, so its claims were not examined to the end."""

    code, word = 2, "UNREADABLE"


def require(holds: bool, rule: str, reason: str) -> None:
    """Reject the proof unless a mathematical condition holds."""
    if not holds:
        raise Refusal(rule, reason)


def expect(holds: bool, rule: str, reason: str) -> None:
    """Refuse the file unless it is well formed."""
    if not holds:
        raise Unreadable(rule, reason)


@dataclass
class Budget:
    """The steps that are left. Work is paid for before it is done."""

    steps: int = MAX_STEPS

    def spend(self, steps: int, denominator: int = 1) -> None:
        """More digits cost more. No number is far above 1e308, so a denominator tells a length."""
        words = 1 + denominator.bit_length() // WORD
        self.steps -= steps * words**2 * (1 + (PRECISION.get().short.prec // 50) ** 2)
        expect(self.steps >= 0, "work", "the proof takes more steps to check than the limit")


# ---- Intervals ----


class Precision:
    def __init__(self, digits: int) -> None:
        self.down = Context(digits + 30, ROUND_FLOOR, Emin=-99999, Emax=99999)
        self.up = Context(digits + 30, ROUND_CEILING, Emin=-99999, Emax=99999)
        self.short = Context(digits, Emin=-99999, Emax=99999)  # For exp and ln, which are slow.
        self.grid = 10 ** (digits + 25)  # Similarities are rounded to multiples of 1 / grid.
        self.distances: dict[Any, Interval] = {}  # Those that `distance` has worked out.


USUAL = Precision(PRECISIONS[0])
PRECISION, UP = ContextVar("precision", default=USUAL), USUAL.up
ZERO, NOTHING = Decimal(0), Fraction(0)


@contextmanager
def precision(digits: int) -> Iterator[None]:
    """Work to this many digits, in this thread."""
    known = type(digits) is int and digits in PRECISIONS
    expect(known, "index", f"digits is {show(digits)}, not {PRECISIONS[0]} to {PRECISIONS[-1]}")
    token = PRECISION.set(Precision(digits))
    try:
        yield
    except DecimalException:
        raise Unreadable("size", "a value is too large or too small for the intervals") from None
    finally:
        PRECISION.reset(token)


@dataclass(frozen=True, slots=True)
class Interval:
    """A real number that is known to lie from `low` to `high`. It mixes with exact numbers."""

    low: Decimal
    high: Decimal

    def __add__(self, other: Any) -> "Interval":
        other, to = enclose(other), PRECISION.get()
        return Interval(to.down.add(self.low, other.low), to.up.add(self.high, other.high))

    def __neg__(self) -> "Interval":
        return Interval(self.high.copy_negate(), self.low.copy_negate())

    def __sub__(self, other: Any) -> "Interval":
        return self + -other

    def __rsub__(self, other: Any) -> "Interval":
        return -self + other

    def __mul__(self, other: Any) -> "Interval":
        other, to = enclose(other), PRECISION.get()
        a, b = (self.low, self.high) * 2, (other.low, other.low, other.high, other.high)
        return Interval(min(map(to.down.multiply, a, b)), max(map(to.up.multiply, a, b)))

    def __truediv__(self, other: Any) -> "Interval":
        """Divide by a number that is known to be positive."""
        other, to = enclose(other), PRECISION.get()
        return self * Interval(to.down.divide(1, other.high), to.up.divide(1, other.low))

    def __rtruediv__(self, other: Any) -> "Interval":
        return enclose(other) / self

    __radd__, __rmul__ = __add__, __mul__


def enclose(x: Interval | Fraction | int) -> Interval:
    """Return an interval around an exact number."""
    if isinstance(x, Interval):
        return x
    p, q, to = Decimal(x.numerator), Decimal(x.denominator), PRECISION.get()
    return Interval(to.down.divide(p, q), to.up.divide(p, q))


def between(a: Any, b: Any) -> Interval:
    """Return the interval from the lower end of a to the upper end of b."""
    return Interval(enclose(a).low, enclose(b).high)


def positive_part(x: Any) -> Interval:
    """Return max(0, x)."""
    x = enclose(x)
    return Interval(max(ZERO, x.low), max(ZERO, x.high))


def increasing(f: Callable[[Decimal, Context], Decimal], x: Any, digits: Context) -> Interval:
    """Return f(x). `decimal` rounds exp, ln and sqrt to the nearest, so one step out encloses."""
    x = enclose(x)
    return Interval(digits.next_minus(f(x.low, digits)), digits.next_plus(f(x.high, digits)))


def exp(x: Any) -> Interval:
    """exp(0) is kept exact, so that ln(exp(0) + a tiny number) is accurate."""
    return increasing(Decimal.exp, x, PRECISION.get().short) if x != 0 else enclose(1)


def ln(x: Any) -> Interval:
    return increasing(Decimal.ln, x, PRECISION.get().short)


def sqrt(x: Any) -> Interval:
    """Return the root of a number that is known not to be negative."""
    x = positive_part(x)
    return increasing(Decimal.sqrt, x, PRECISION.get().up) if x.high else x


# ---- Formulas: pure functions, which run on fractions, on intervals and on symbols ----
#
# Each loss comes with its conjugate: loss(y, z) >= g z - conjugate(y, g) for every z, provided
# that g is in the conjugate's domain.


def squared_loss(y: Any, z: Any) -> Any:
    return (y - z) * (y - z)


def squared_conjugate(y: Any, g: Any) -> Any:
    """The domain is every g."""
    return g * y + g * g / 4


def huber_loss(y: Any, z: Any, delta: Any, min: Any = min) -> Any:
    """Its conjugate is that of the squared loss, on the domain |g| <= 2 delta."""
    within = min(abs(y - z), delta)
    return within * (2 * abs(y - z) - within)


def hinge_shortfall(y: Any, z: Any) -> Any:
    """The hinge loss is the positive part of this, for y = -1 or +1."""
    return 1 - y * z


def hinge_conjugate(y: Any, g: Any) -> Any:
    """The domain is 0 <= -y g <= 1."""
    return y * g


def softmax_loss(y: Sequence[Any], z: Sequence[Any], exp: Any = exp, ln: Any = ln) -> Any:
    """The target y is a distribution, so adding a constant to every z_k changes nothing."""
    return ln(sum(map(exp, z))) - sum(map(mul, y, z))


def softmax_conjugate(p: Sequence[Any], ln: Any = ln) -> Any:
    """Here p = y + g, and the domain is that p is a distribution (Gibbs' inequality)."""
    return sum(p_k * ln(p_k) for p_k in p if p_k != 0)


def poisson_loss(y: Any, z: Any, exp: Any = exp, ln: Any = ln) -> Any:
    return exp(z) - y * z + softmax_conjugate([y], ln) - y


def poisson_conjugate(y: Any, g: Any, ln: Any = ln) -> Any:
    """The domain is y + g >= 0."""
    return softmax_conjugate([y + g], ln) - softmax_conjugate([y], ln) - g


def quadratic_conjugate(weight: Any, excess_squared: Any) -> Any:
    """excess·w - weight·w² is at most this for every w, if weight > 0."""
    return excess_squared / (4 * weight)


def shared_modulus(ridge: Any, shared: Any, T: Any) -> Any:
    """shared·‖v‖² + ridge·Σ_t ‖w_t - v‖² is at least this times Σ_t ‖w_t‖², over T tasks."""
    return ridge * shared / (shared + ridge * T)


def dice(s: Any, t: Any) -> Any:
    """What one shared label adds to the similarity F of sets of sizes s, t >= 1: eq. (1)."""
    return 2 / (s + t)


def cosine(s: Any, t: Any, sqrt: Any = sqrt) -> Any:
    return 1 / sqrt(s * t)


def squared_distance(F: Any) -> Any:
    """‖φ(A) - φ(B)‖² for sets of similarity F, since every φ has length 1."""
    return 2 * (1 - F)


def labeling_primal(squares: Any, C: Any, slack: Any) -> Any:
    """Eq. (4), from squares = ‖W‖² and the sum of the slacks."""
    return squares / 2 + C * slack


def labeling_dual(alpha_sum: Any, squares: Any) -> Any:
    """Eq. (5), from Σ α and the ‖W‖² of the W that α stands for."""
    return alpha_sum - squares / 2


def chord(count: Any, total: Any, worst: Any, best: Any) -> Any:
    """Bound Σ max(0, v) over `count` values v of sum `total`, if worst <= v <= best.

    It needs worst <= 0 < best. A convex function lies under its chord.
    """
    return best * (total - count * worst) / (best - worst)


def fridge_loss(with_truth: Any, squares: Any) -> Any:
    """‖φ - z‖², from ⟨φ, z⟩ and ‖z‖²."""
    return 1 - 2 * with_truth + squares


def fridge_dual(with_truths: Any, squares: Any, pulled_squares: Any, ridge: Any) -> Any:
    """From Σ c_i ⟨e_i, φ_i⟩, Σ c_i ‖e_i‖² and ‖Σ c_i e_i x_iᵀ‖², for any vectors e_i.

    ‖φ - W x‖² >= 2⟨e, φ - W x⟩ - ‖e‖², and ridge·‖W‖² - 2⟨M, W⟩ >= -‖M‖² / ridge.
    """
    return 2 * with_truths - squares - pulled_squares / ridge


def excess(value: Any, optimum: Any, tol: Any) -> Any:
    """An objective is within tol of the optimum if this is at most 0."""
    return value - (1 + tol) * optimum


def deficit(dual_value: Any, optimum: Any, tol: Any) -> Any:
    """A dual value is within tol of the optimum if this is at most 0."""
    return (1 - tol) * optimum - dual_value


# ---- Reading ----


def load(path: str) -> Any:
    """Return the JSON in a file, which is gzipped if its name ends in .gz."""
    try:
        with gzip.open(path) if path.endswith(".gz") else open(path, "rb") as file:
            text = file.read(MAX_BYTES + 1)
        expect_small(text)
        return json.loads(
            text, parse_float=_float, parse_constant=_float, object_pairs_hook=_object
        )
    except RecursionError:
        raise Unreadable("nesting", "the file is nested too deeply to be a proof") from None
    except (OSError, EOFError, zlib.error, ValueError) as error:
        raise Unreadable("json", f"the file cannot be read as JSON: {error}") from None


def expect_small(text: bytes) -> None:
    expect(len(text) <= MAX_BYTES, "size", f"the file holds over {MAX_BYTES:,} bytes")
    values = sum(map(text.count, b",[{"))
    expect(values <= MAX_VALUES, "size", f"the file holds over {MAX_VALUES:,} values")


@lru_cache(2**16)
def _float(text: str) -> float:
    x = float(text)
    expect(math.isfinite(x), "number", f"{text:.40} is not a finite number")
    if len(text) > MAX_DIGITS or (not x and text.lower().partition("e")[0].strip("-.0")):
        raise Unreadable("number", f"{show(text)} is too long, or too small for a 64-bit float")
    return x


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    expect(len(dict(pairs)) == len(pairs), "keys", "an object has the same key twice")
    return dict(pairs)


def show(value: Any) -> str:
    """Quote a part of the file briefly, with no character that could act on a terminal."""
    return reprlib.repr(value).encode("ascii", "backslashreplace").decode()


def fields(value: Any, name: str, required: str, optional: str = "") -> dict[str, Any]:
    """Return an object that has every required key. To ignore a key might change the problem."""
    expect(type(value) is dict, "type", f"{name} must be an object")
    for key in required.split():
        expect(key in value, "keys", f"{name} lacks the key {key!r}")
    for key in value:
        expect(key in f"{required} {optional}".split(), "keys", f"{name} has the key {show(key)}")
    return value


def items(value: Any, name: str, length: int | None = None) -> list[Any]:
    expect(type(value) is list, "type", f"{name} must be a list")
    expect(length in (None, len(value)), "shape", f"{name} must have {length} entries")
    return value


def lookup(table: Mapping[str, T], value: Any, name: str) -> T:
    known = type(value) is str and value in table
    expect(known, "name", f"{name} is {show(value)}, not one of {', '.join(table)}")
    return table[value]


def flag(value: Any, name: str) -> bool:
    expect(type(value) is bool, "type", f"{name} must be true or false")
    return value


def index(value: Any, name: str, stop: int) -> int:
    if not (type(value) is int and 0 <= value < stop):
        raise Unreadable("index", f"{name} holds {show(value)}, not one of 0 to {stop - 1}")
    return value


def ratio(value: Any) -> tuple[int, int]:
    """Return the exact value of an integer, a float, or text such as "0.1" or "-7/3"."""
    if type(value) is float and math.isfinite(value):
        return value.as_integer_ratio()
    if type(value) is int and abs(value) < 10**MAX_DIGITS:
        return value, 1
    if type(value) is str and len(value) <= MAX_TEXT and SPELLING.fullmatch(value):
        above, _, below = value.partition("/")
        x = Fraction(Decimal(above)) / int(Decimal(below or 1))  # int() refuses long text.
        if abs(x) < 10**308:
            return x.as_integer_ratio()
    raise Unreadable("number", f"{show(value)} is not a finite number of a bounded length")


def number(value: Any) -> Fraction:
    return Fraction(*ratio(value))


def setting(value: Any, name: str, *, zero: bool = False) -> Fraction:
    """Return a number that is positive, or may be 0 too."""
    x = number(value)
    expect(x > 0 or (zero and x == 0), "sign", f"{name} cannot be {show(value)}")
    expect(x.denominator.bit_length() <= WORD, "size", f"{name} has too many digits")
    return x


def said(x: Fraction) -> str:
    """Write a setting as a float if it is one, and else as a fraction."""
    return str(float(x) if float(x) == x else x)


def common(denominators: Iterable[int], entries: int) -> int:
    """Return the least common denominator, which is limited the more, the more entries take it."""
    unit = 1
    for q in set(denominators):
        unit = math.lcm(unit, q)
        if (bits := unit.bit_length()) > MAX_BITS or entries * bits**2 > MAX_VALUES * 2200**2:
            raise Unreadable("size", "a common denominator has too many digits")
    return unit


def entry(value: Any) -> tuple[int, int]:
    """Return an entry of a matrix: a number, or a list of numbers that stands for their sum."""
    if type(value) is not list:
        return ratio(value)
    parts = list(map(ratio, value))
    unit = common((q for _, q in parts), len(parts))
    return Fraction(sum(p * (unit // q) for p, q in parts), unit).as_integer_ratio()


def encode(labels: list[Any], name: str) -> tuple[list[Any], list[int]]:
    """Return the distinct labels in increasing order, and the position of each among them."""
    strings = sum(type(label) is str for label in labels)
    expect(strings in (0, len(labels)), "labels", f"{name} must hold only strings or only numbers")
    keys = labels if strings else list(map(number, labels))
    distinct = [key for key, _ in groupby(sorted(keys))]
    return distinct, [bisect_left(distinct, key) for key in keys]


def listed(labels: list[Any]) -> str:
    """Quote the first few of some labels."""
    return show([a if type(a) is str else int(a) if a % 1 == 0 else float(a) for a in labels])[1:-1]


def members(rows: list[Any], name: str) -> tuple[list[frozenset[int]], int]:
    """Return the sets that rows of 0 and 1 mark, and the length of a row."""
    width = len(items(rows[0], name))
    marks = [[index(mark, name, 2) for mark in items(row, name, width)] for row in rows]
    return [frozenset(l for l in range(width) if row[l]) for row in marks], width


# ---- Exact matrices: integers over one denominator ----


class Row(NamedTuple):
    integers: list[int]
    denominator: int

    def over(self, unit: int) -> list[int]:
        """Return the integers for a multiple of the denominator."""
        factor = unit // self.denominator
        return self.integers if factor == 1 else list(map(factor.__mul__, self.integers))

    def plus(self, sign: int, other: "Row", budget: Budget) -> "Row":
        unit = common((self.denominator, other.denominator), len(self.integers))
        budget.spend(3 * len(self.integers) + SLOW, unit)
        pairs = zip(self.over(unit), other.over(unit), strict=True)
        return Row([a + sign * b for a, b in pairs], unit)


class Dense(NamedTuple):
    rows: list[list[int]]
    denominator: int

    def split(self) -> list[Row]:
        return [Row(row, self.denominator) for row in self.rows]


class Sparse(NamedTuple):
    rows: list[dict[int, int]]
    denominator: int


def read_rows(value: Any, name: str, height: int | None, width: int | None) -> list[Row]:
    """Read a dense matrix, with each row over a denominator of its own."""
    entries = sum(len(items(row, f"a row of {name}", width)) for row in items(value, name, height))
    rows = []
    for row in value:
        keys = row if set(map(type, row)) == {float} else range(len(row))  # Floats often recur.
        ratios = {key: entry(x) for key, x in dict(zip(keys, row, strict=True)).items()}
        unit = common([q for _, q in ratios.values()], entries)
        integers = {key: p * (unit // q) for key, (p, q) in ratios.items()}
        rows.append(Row([integers[key] for key in keys], unit))
    return rows


def stack(rows: list[Row]) -> Dense:
    unit = common((row.denominator for row in rows), sum(len(row.integers) for row in rows))
    return Dense([row.over(unit) for row in rows], unit)


def dense(value: Any, name: str, height: int | None = None, width: int | None = None) -> Dense:
    return stack(read_rows(value, name, height, width))


def sparse(value: Any, name: str, height: int | None, width: int) -> Sparse:
    """Read rows that are each [columns, entries]."""
    pairs = [items(row, f"a row of {name}", 2) for row in items(value, name, height)]
    entries, rows = dense([pair[1] for pair in pairs], name), []
    for (listed, _), values in zip(pairs, entries.rows, strict=True):
        columns = [index(j, name, width) for j in items(listed, name, len(values))]
        expect(len(set(columns)) == len(columns), "repeat", f"a row of {name} repeats a column")
        rows.append({j: x for j, x in zip(columns, values, strict=True) if x})
    return Sparse(rows, entries.denominator)


def data(problem: Any, required: str, optional: str = "") -> tuple[Sparse, Vector, int, int]:
    """Return X, the rows' weights c, and the shape of X, for a model that has these other keys."""
    fields(problem, "the problem", f"model n_features X {required}", f"sample_weight {optional}")
    d = index(problem["n_features"], "n_features", 2**63)
    X = sparse(problem["X"], "X", None, d)
    if "rows" in problem:
        rows = [index(i, "rows", len(X.rows)) for i in items(problem["rows"], "rows")]
        X = Sparse([X.rows[i] for i in rows], X.denominator)
    n = len(X.rows)
    expect(d > 0 and n > 0, "empty", "X must have a row and a column")
    c = items(problem.get("sample_weight", [1] * n), "sample_weight", n)
    c = [setting(c_i, "a row's weight", zero=True) for c_i in c]
    unit = common((c_i.denominator for c_i in c), n)
    expect(unit.bit_length() <= WORD, "size", "the rows' weights have too many digits")
    return X, c, n, d


def dot(a: Iterable[int], b: Iterable[int]) -> int:
    return sum(map(mul, a, b))


def inner_products(A: Dense, B: Dense, budget: Budget) -> Dense:
    """Return A Bᵀ."""
    budget.spend(len(A.rows) * len(B.rows) * len(A.rows[0]), max(A.denominator, B.denominator))
    return Dense([[dot(a, b) for b in B.rows] for a in A.rows], A.denominator * B.denominator)


def frobenius(A: Dense, B: Dense) -> Fraction:
    """Return Σ A_jk B_jk."""
    return Fraction(sum(map(dot, A.rows, B.rows)), A.denominator * B.denominator)


def with_transpose(A: Sparse) -> tuple[Sparse, Sparse]:
    """Return A and Aᵀ, without the columns of A that are 0."""
    position = {j: k for k, j in enumerate({j for row in A.rows for j in row})}
    rows = [{position[j]: x for j, x in row.items()} for row in A.rows]
    columns: list[dict[int, int]] = [{} for _ in position]
    for i, row in enumerate(rows):
        for k, x in row.items():
            columns[k][i] = x
    return Sparse(rows, A.denominator), Sparse(columns, A.denominator)


def product(A: Sparse, B: Sparse, budget: Budget) -> Sparse:
    """Return A B."""
    unit = A.denominator * B.denominator
    budget.spend(2 * sum(len(B.rows[j]) for row in A.rows for j in row), unit)
    rows: list[dict[int, int]] = []
    held = 0
    for row in A.rows:
        total: dict[int, int] = defaultdict(int)
        for j, a in row.items():
            for k, b in B.rows[j].items():
                total[k] += a * b
        rows.append(total)
        held += len(total)
        expect(held <= MAX_VALUES, "size", "a product of matrices is too large")
    return Sparse(rows, unit)


# ---- Singular values, with no decomposition ----


def gram(A: Dense, budget: Budget) -> Dense:
    """Return A Aᵀ, or Aᵀ A if that is smaller. Its eigenvalues are the squared singular values."""
    side, length = sorted((len(A.rows), len(A.rows[0])))
    budget.spend(side * side * length, A.denominator)
    columns = A.rows if len(A.rows) > side else zip(*A.rows, strict=True)
    # Equal columns are multiplied once. In text, most features are in one row only, and recur.
    groups = [(*column, len(list(same))) for column, same in groupby(sorted(map(tuple, columns)))]
    *rows, times = zip(*groups, strict=True)
    P = [[0] * side for _ in range(side)]
    for j in range(side):
        repeated = list(map(mul, times, rows[j]))
        for k in range(j + 1):
            P[j][k] = P[k][j] = dot(repeated, rows[k])
    return Dense(P, A.denominator**2)


def rotated_gram(A: Dense, basis: Any, budget: Budget) -> tuple[Dense, Fraction]:
    """Return H = V gram(A) Vᵀ and c > 0 with V Vᵀ ⪰ c I, for the witness's square matrix V.

    H is the Gram matrix of B = V A (or V Aᵀ). No vector shrinks under V by more than √c, so each
    singular value of A is at most that of B over √c. A good V makes H diagonal and c = 1.
    """
    side = min(len(A.rows), len(A.rows[0]))
    V = dense(basis, "basis", side, side)
    # Gershgorin: no eigenvalue of Q is under the least Q_jj - Σ_{k≠j} |Q_jk|.
    Q = inner_products(V, V, budget)
    c = min(2 * row[j] - sum(map(abs, row)) for j, row in enumerate(Q.rows))
    require(c > 0, "basis", "the basis is too far from orthogonal")
    H = inner_products(inner_products(V, gram(A, budget), budget), V, budget)
    return H, Fraction(c, Q.denominator)


def absolute_sums(H: Dense) -> list[Fraction]:
    """Return each r_j = Σ_k |H_jk|. If H is symmetric, diag(r) - H is diagonally dominant.

    Then H ⪯ diag(r), so the k-th largest eigenvalue is at most the k-th largest r_j.
    """
    return [Fraction(sum(map(abs, row)), H.denominator) for row in H.rows]


def squared_caps(A: Dense, basis: Any, budget: Budget) -> Vector:
    """Return numbers whose k-th largest is at least the k-th largest squared singular value."""
    H, c = rotated_gram(A, basis, budget)
    return [r / c for r in absolute_sums(H)]


def trace_norm(W: Dense, point: dict[str, Any], budget: Budget) -> Interval:
    """Enclose ‖W‖_*."""
    # ‖B‖_* <= Σ_j ‖row j of B‖, by the triangle inequality.
    H, c = rotated_gram(W, point.get("basis"), budget)
    above = sum(sqrt(Fraction(row[j], H.denominator) / c) for j, row in enumerate(H.rows))
    if "polar" not in point:
        return between(0, above)
    # ‖W‖_* >= ⟨N, W⟩ / ‖N‖₂ for any N. A good N is W with its singular values set to 1.
    N = dense(point["polar"], "polar", len(W.rows), len(W.rows[0]))
    cap = max(absolute_sums(gram(N, budget)))
    require(cap > 0, "polar", "the polar factor is 0")
    return between(positive_part(frobenius(N, W) / sqrt(cap)), above)


# ---- Multi-task models ----


class Targets(NamedTuple):
    """y as a loss reads it, with a row for each row, and how that was done."""

    rows: list[Vector]
    words: str = ""


def number_targets(y: list[Any]) -> Targets:
    return Targets([[number(value)] for value in y])


def count_targets(y: list[Any]) -> Targets:
    return Targets([[setting(value, "a count", zero=True)] for value in y])


def class_targets(y: list[Any]) -> Targets:
    """A row of 0 with a 1 at the class."""
    classes, positions = encode(y, "y")
    expect(len(classes) >= 2, "classes", "y must hold two classes or more")
    expect(len(y) * len(classes) <= MAX_VALUES, "size", "y holds too many classes")
    marks = Fraction(0), Fraction(1)
    rows = [[marks[k == own] for k in range(len(classes))] for own in range(len(classes))]
    words = f"\nThe classes k are, in order, {listed(classes)}."
    return Targets([rows[own] for own in positions], words)


def sign_targets(y: list[Any]) -> Targets:
    """-1 for the lesser class, and +1 for the greater."""
    classes, positions = encode(y, "y")
    expect(len(classes) == 2, "classes", "y must hold exactly two classes")
    words = f"\ny is -1 for the class {listed(classes[:1])}, and +1 for {listed(classes[1:])}."
    return Targets([[Fraction(2 * own - 1)] for own in positions], words)


@dataclass
class Loss:
    """A loss of a row's targets y and scores z. Its fields are keys of the problem, above 0."""

    words: ClassVar[str]
    targets: ClassVar[Any]  # One of the functions above.

    def value(self, y: Vector, z: Vector) -> Any:
        raise NotImplementedError

    def conjugate(self, y: Vector, g: Vector) -> Any:
        """Return at least ⟨g, z⟩ - value(y, z) for every z. Reject a g that has no such bound."""
        raise NotImplementedError


class Squared(Loss):
    words, targets = "(y - z)^2", number_targets

    def value(self, y: Vector, z: Vector) -> Any:
        return squared_loss(y[0], z[0])

    def conjugate(self, y: Vector, g: Vector) -> Any:
        return squared_conjugate(y[0], g[0])


@dataclass
class Huber(Loss):
    delta: Fraction
    words = "(r^2 if r <= delta, else 2 delta r - delta^2, for r = |y - z|)"
    targets = number_targets

    def value(self, y: Vector, z: Vector) -> Any:
        return huber_loss(y[0], z[0], self.delta)

    def conjugate(self, y: Vector, g: Vector) -> Any:
        require(abs(g[0]) <= 2 * self.delta, "huber", "|G| / s is over 2 delta")
        return squared_conjugate(y[0], g[0])


class Hinge(Loss):
    words, targets = "max(0, 1 - y z)", sign_targets

    def value(self, y: Vector, z: Vector) -> Any:
        return max(0, hinge_shortfall(y[0], z[0]))

    def conjugate(self, y: Vector, g: Vector) -> Any:
        require(0 <= -y[0] * g[0] <= 1, "hinge", "-y G / s is outside [0, 1]")
        return hinge_conjugate(y[0], g[0])


class SquaredHinge(Loss):
    words, targets = "max(0, 1 - y z)^2", sign_targets

    def value(self, y: Vector, z: Vector) -> Any:
        return max(0, hinge_shortfall(y[0], z[0])) ** 2

    def conjugate(self, y: Vector, g: Vector) -> Any:
        require(y[0] * g[0] <= 0, "hinge", "y G is positive")
        return squared_conjugate(y[0], g[0])


class Poisson(Loss):
    words, targets = "(exp(z) - y z + y ln y - y)", count_targets

    def value(self, y: Vector, z: Vector) -> Any:
        expect(z[0] <= MAX_SCORE, "size", f"a score is over {MAX_SCORE:,}")
        return poisson_loss(y[0], z[0])

    def conjugate(self, y: Vector, g: Vector) -> Any:
        require(y[0] + g[0] >= 0, "poisson", "y + G / s is negative")
        return poisson_conjugate(y[0], g[0])


class Multinomial(Loss):
    words, targets = "ln sum_k exp(z_k) - z_y", class_targets

    def value(self, y: Vector, z: Vector) -> Any:
        top = max(z)  # Then no exponential overflows.
        return softmax_loss(y, [z_k - top for z_k in z])

    def conjugate(self, y: Vector, g: Vector) -> Any:
        p = [y_k + g_k for y_k, g_k in zip(y, g, strict=True)]
        require(min(p) >= 0 and sum(p) == 1, "distribution", "y + G / s is not a distribution")
        return softmax_conjugate(p)


class Logistic(Loss):
    """It is the multinomial loss of the scores (0, z), with the target (1 - y, 1 + y) / 2."""

    words, targets = "ln(1 + exp(-y z))", sign_targets

    def value(self, y: Vector, z: Vector) -> Any:
        return Multinomial().value([(1 - y[0]) / 2, (1 + y[0]) / 2], [Fraction(0), z[0]])

    def conjugate(self, y: Vector, g: Vector) -> Any:
        return Multinomial().conjugate([(1 - y[0]) / 2, (1 + y[0]) / 2], [-g[0], g[0]])


LOSSES: dict[str, type[Loss]] = {
    "squared": Squared,
    "huber": Huber,
    "logistic": Logistic,
    "hinge": Hinge,
    "multinomial": Multinomial,
    "squared_hinge": SquaredHinge,
    "poisson": Poisson,
}
Edges = Sequence[tuple[int, int, Fraction]]  # Each joins two columns of W, with a positive weight.


@dataclass
class Norms:
    """The norms of W, each worked out if it is asked for."""

    W: Dense
    edges: Edges
    point: dict[str, Any]
    budget: Budget

    @cached_property
    def trace(self) -> Interval:
        return trace_norm(self.W, self.point, self.budget)

    @cached_property
    def rows(self) -> Interval:
        return enclose(sum(map(sqrt, squares_by_feature(self.W, NOTHING, self.budget))))

    @property
    def squares(self) -> Fraction:
        return frobenius(self.W, self.W)

    @property
    def graph(self) -> Interval:
        (W, unit), total = self.W, enclose(0)
        self.budget.spend(len(self.edges) * (len(W[0]) + SLOW), unit)
        for s, t, weight in self.edges:
            total += weight * sum((a - b) ** 2 for a, b in zip(W[s], W[t], strict=True))
        return total / unit**2


# Each penalty's words and value. None is negative, so one that a dual leaves out only loosens it.
PENALTIES: dict[str, tuple[str, Callable[[Norms], Any]]] = {
    "ridge": ("||W||_F^2", lambda W: W.squares),
    "trace_squared": ("||W||_*^2", lambda W: W.trace * W.trace),
    "trace": ("||W||_*", lambda W: W.trace),
    "l21_squared": ("(sum_j ||W[j, :]||_2)^2", lambda W: W.rows * W.rows),
    "l21": ("sum_j ||W[j, :]||_2", lambda W: W.rows),
    "l1": ("sum_jk |W[j, k]|", lambda W: sum(absolute_sums(W.W))),
    "graph": ("sum_edges weight ||w_s - w_t||^2", lambda W: W.graph),
}
WEIGHTED_PENALTIES = {"mtfl": "trace_squared", "mtrl": "trace_squared", "stl": "ridge"}


def cover(squares: Vector, a: Fraction, b: Fraction, r: Fraction, dual: dict[str, Any]) -> Any:
    """Bound Σ m_j w_j - a (Σ w_j)² - b Σ w_j - r Σ w_j² over all w >= 0. `squares` are the m_j².

    For any θ >= b, m_j <= θ + max(0, m_j - θ). Then b and a cover θ Σ w_j, and r covers the rest.
    """

    def over(m2: Fraction, theta: Fraction) -> Fraction:
        """Return at least max(0, m - θ)²."""
        if m2 <= theta * theta:
            return NOTHING
        return Fraction((sqrt(m2) - theta).high) ** 2 if theta else m2

    if not r:  # θ is the largest m_j, or b.
        top = over(max(squares, default=NOTHING), b)
        require(a > 0 or not top, "norm", "the dual point is too large for the penalty")
        return quadratic_conjugate(a, top) if a else 0
    theta = max(b, number(dual.get("threshold"))) if a else b
    rest = sum((enclose(u) for m2 in squares if (u := over(m2, theta))), enclose(0))
    return quadratic_conjugate(r, rest) + (quadratic_conjugate(a, (theta - b) ** 2) if a else 0)


def squares_by_feature(A: Dense, cut: Fraction, budget: Budget) -> Vector:
    """Return Σ_k max(0, |A_kj| - cut)² for each feature j, where that is not 0."""
    budget.spend(len(A.rows[0]) * (len(A.rows) + SLOW), A.denominator * cut.denominator)
    p, q = (cut * A.denominator).as_integer_ratio()
    sums = (sum(max(0, abs(a) * q - p) ** 2 for a in part) for part in zip(*A.rows, strict=True))
    return [Fraction(total, (q * A.denominator) ** 2) for total in sums if total]


class Box:
    """The lower and the upper bounds on W. A side with one row, or one entry in a row, repeats."""

    def __init__(self, bounds: Any, height: int, width: int) -> None:
        self.sides = []  # Each says that sign·W <= limits / unit, but where a limit is None.
        for sign, side in zip((-1, 1), items(bounds, "bounds", 2), strict=True):
            rows = [items(row, "a row of bounds") for row in items(side, "a side of bounds")]
            fits = len(rows) in (1, height) and all(len(row) in (1, width) for row in rows)
            expect(fits, "shape", "bounds do not have the shape of W")
            A, unit = dense([[0 if x is None else x for x in row] for row in rows], "bounds")
            pairs = map(zip, rows, A)
            limits = [[None if x is None else sign * a for x, a in row] for row in pairs]
            self.sides.append((sign, limits, unit))

    def beside(self, B: list[Row], budget: Budget) -> Iterator[tuple[list[Any], int]]:
        """For each side and row, yield each sign·B_jk with its limit, over one denominator."""
        for sign, limits, unit in self.sides:
            for (row, q), own in zip(B, cycle(limits)):
                budget.spend(3 * len(row) + SLOW, unit * q)
                yield [(sign * a * unit, b and b * q) for a, b in zip(row, cycle(own))], unit * q

    def support(self, B: list[Row], budget: Budget) -> Interval:
        """Return the most that ⟨B, W⟩ can be. Each entry of W goes to the side that B points to."""
        total = enclose(0)
        for pairs, unit in self.beside(B, budget):
            bounded = all(limit is not None for a, limit in pairs if a > 0)
            require(bounded, "support", "no penalty or bound covers a part of the dual point")
            total += Fraction(sum(a * limit for a, limit in pairs if a > 0), unit**2)
        return total


UNBOUNDED = Box([[[None]], [[None]]], 1, 1)


@dataclass
class Regulariser:
    """R(W), the sum of the penalties whose weights are not 0, for a W that lies in a box.

    With `shared` it is min_v shared·‖v‖² + R(W - [v, ..., v]), where v has one task's K columns.
    """

    weights: dict[str, Fraction]
    edges: Edges = ()
    box: Box = UNBOUNDED
    shared: Fraction = NOTHING
    K: int = 1

    def __post_init__(self) -> None:
        self.weights = w = defaultdict(Fraction, self.weights)
        self.terms = [(w[name], *PENALTIES[name]) for name in PENALTIES if w[name]]
        self.spectral = w["trace"] or w["trace_squared"]
        self.sparse = w["l1"] or w["l21"] or w["l21_squared"]
        self.coercive = bool(self.spectral or self.sparse or w["ridge"])
        expect(self.coercive or not self.shared, "penalty", "nothing draws the tasks to a shared v")
        parts = {"flows": w["graph"], "box": self.coercive and self.box is not UNBOUNDED}
        parts["rowwise"] = self.spectral and self.sparse
        self.keys = " ".join(["basis threshold", *filter(parts.get, parts)])

    def words(self) -> str:
        R = " + ".join(f"{said(weight)} {words}" for weight, words, _ in self.terms)
        if self.shared:
            apart = R.replace("W", "U")
            R = f"the least over v of {said(self.shared)} ||v||_F^2 + {apart} with u_t = w_t - v"
        return (R or "no penalty") + ", for W within its bounds" * (self.box is not UNBOUNDED)

    def value(self, W: Dense, point: dict[str, Any], budget: Budget) -> Interval:
        """With `shared`, any v bounds it from above, and any M from below, by ⟨M, W⟩ - P(M)."""
        for pairs, _ in self.box.beside(W.split(), budget) if self.box is not UNBOUNDED else ():
            require(all(b is None or w <= b for w, b in pairs), "bounds", "W is out of its bounds")
        U, shape = W, (len(W.rows), len(W.rows[0]))
        if self.shared:
            v = dense(point.get("v"), "v", self.K, shape[1])
            U = stack([w_c.plus(-1, v_k, budget) for w_c, v_k in zip(W.split(), cycle(v.split()))])
        norms = Norms(U, self.edges, point, budget)
        total = enclose(sum(weight * value(norms) for weight, _, value in self.terms))
        if not self.shared:
            return total
        below: Any = 0
        if "tangent" in point:
            tangent = fields(point["tangent"], "tangent", "M", self.keys)
            M = dense(tangent["M"], "M", *shape)
            below = positive_part(frobenius(M, W) - self.conjugate(M, tangent, budget))
        return between(below, self.shared * frobenius(v, v) + total)

    def conjugate(self, whole: Dense | list[Row], dual: dict[str, Any], budget: Budget) -> Any:
        """Return P(N), which is at least ⟨N, W⟩ less the penalty, for every W in the box.

        Each part that the dual lists is taken from N, and what is left is exact.
        """
        N = whole.split() if isinstance(whole, Dense) else list(whole)
        total, height, d = enclose(0), len(N), len(N[0].integers)
        if "flows" in dual:  # An edge's part gives ⟨F, w_s - w_t⟩, to which v adds nothing.
            flows = read_rows(dual["flows"], "flows", len(self.edges), d)
            for (s, t, weight), F in zip(self.edges, flows, strict=True):
                N[s] = N[s].plus(-1, F, budget)
                N[t] = N[t].plus(1, F, budget)
                squares = enclose(dot(F.integers, F.integers)) / F.denominator**2
                total += quadratic_conjugate(self.weights["graph"] * weight, squares)
        if not self.coercive:
            return total + self.box.support(N, budget)
        if "box" in dual:
            B = read_rows(dual["box"], "box", height, d)
            total += self.box.support(B, budget)
            N = [row.plus(-1, part, budget) for row, part in zip(N, B, strict=True)]
        if self.shared:  # ⟨N, W⟩ = ⟨S, v⟩ + ⟨N, W - [v, ..., v]⟩, for the sum S of N over tasks.
            rows, unit = stack(N)
            sums = [list(map(sum, zip(*rows[k :: self.K], strict=True))) for k in range(self.K)]
            S = Dense(sums, unit)
            total += quadratic_conjugate(self.shared, frobenius(S, S))
        if "rowwise" in dual:
            A = read_rows(dual["rowwise"], "rowwise", height, d)
            total += self.by_rows(stack(A), NOTHING, dual, budget)
            N = [row.plus(-1, part, budget) for row, part in zip(N, A, strict=True)]
        E, w = stack(N), self.weights
        if self.spectral:  # ⟨E, W⟩ <= Σ m_j w_j for the singular values of each (von Neumann).
            caps = squared_caps(E, dual.get("basis"), budget)
            return total + cover(caps, w["trace_squared"], w["trace"], w["ridge"], dual)
        if self.sparse:
            return total + self.by_rows(E, w["ridge"], dual, budget)
        return total + quadratic_conjugate(w["ridge"], frobenius(E, E))

    def by_rows(self, A: Dense, ridge: Fraction, dual: dict[str, Any], budget: Budget) -> Any:
        """For one feature, ⟨a, w⟩ - l1·Σ |w_k| <= ‖max(0, |a| - l1)‖ ‖w‖ (Cauchy and Schwarz)."""
        squares = squares_by_feature(A, self.weights["l1"], budget)
        return cover(squares, self.weights["l21_squared"], self.weights["l21"], ridge, dual)


class Term(NamedTuple):
    """weight · loss(target, z), for the scores z of one row of X in some columns of W."""

    row: int
    columns: Sequence[int]
    weight: Fraction  # It is positive.
    target: Vector


@dataclass
class Linear:
    """Minimise a sum of terms plus R(W). The score of x in column c is ⟨x, w_c⟩ + b_c."""

    words: str
    X: Sparse
    n_features: int
    n_columns: int
    terms: list[Term]
    loss: Loss
    penalty: Regulariser
    intercept: bool
    budget: Budget
    constant = Fraction(0)
    truncated = False

    def __post_init__(self) -> None:
        expect(self.n_features * self.n_columns <= MAX_VALUES, "size", "W is too large")
        sizes = (len(t.columns) * (len(self.X.rows[t.row]) + 5 * SLOW) for t in self.terms)
        self.steps = sum(sizes)
        expect(self.steps <= self.budget.steps, "work", "the problem takes too many steps to check")

    def objective(self, point: Any) -> Interval:
        """Enclose the objective at a point."""
        W, scores = self.scores(point)
        total = self.penalty.value(W, point, self.budget)
        for term, z in zip(self.terms, scores, strict=True):
            total += term.weight * self.loss.value(term.target, z)
        return total

    def scores(self, point: Any) -> tuple[Dense, list[Vector]]:
        """Return W, with a row for each of its columns, and the scores of each term."""
        hints = "basis v tangent" if self.penalty.shared else "basis polar"
        fields(point, "the point", "W" + " intercept" * self.intercept, hints)
        W = dense(point["W"], "W", self.n_columns, self.n_features)
        intercepts = point["intercept"] if self.intercept else [0] * self.n_columns
        (numerators,), unit = dense([intercepts], "intercept", 1, self.n_columns)
        b = [Fraction(b_c, unit) for b_c in numerators]
        self.budget.spend(self.steps, self.X.denominator * max(W.denominator, unit))

        def score(x: dict[int, int], c: int) -> Fraction:
            total = dot(x.values(), map(W.rows[c].__getitem__, x))
            return Fraction(total, self.X.denominator * W.denominator) + b[c]

        return W, [[score(self.X.rows[term.row], c) for c in term.columns] for term in self.terms]

    def dual_value(self, dual: Any, point: Any = None) -> Interval:
        """Enclose a number that no objective is under.

        For a term of weight s and its row of G, s·loss(y, z) >= ⟨G, z⟩ - s·conjugate(y, G / s).
        Over all terms, the ⟨G, z⟩ add up to ⟨M, W⟩ + Σ_c b_c (the sum of G in column c).
        """
        fields(dual, "the dual", "G", self.penalty.keys)
        G = read_rows(dual["G"], "G", len(self.terms), None)
        denominators: list[set[int]] = [set() for _ in range(self.n_columns)]
        for term, row in zip(self.terms, G, strict=True):
            items(row.integers, "a row of G", len(term.columns))
            for c in term.columns:
                denominators[c].add(row.denominator)
        # Each column of W has its own denominator. One for all could be far longer.
        units = [common(qs, self.n_columns * self.n_features) for qs in denominators]
        self.budget.spend(self.steps, self.X.denominator * max(units))
        total, sums, scaled = enclose(0), [0] * self.n_columns, []
        for term, (own, q) in zip(self.terms, G, strict=True):
            g = [Fraction(G_k, q) / term.weight for G_k in own]
            total -= term.weight * self.loss.conjugate(term.target, g)
            scaled.append([-a * (units[c] // q) for c, a in zip(term.columns, own, strict=True)])
            for c, G_k in zip(term.columns, scaled[-1], strict=True):
                sums[c] += G_k
        require(not (self.intercept and any(sums)), "balance", "G does not sum to 0 in a column")
        rows, q = self.pulled_back(Dense(scaled, 1))
        N = [Row(row, q * unit) for row, unit in zip(rows, units, strict=True)]  # It is -M.
        return total - self.penalty.conjugate(N, dual, self.budget)

    def pulled_back(self, G: Dense) -> Dense:
        """Return M = Σ x Gᵀ over the terms, laid out like W."""
        M = [[0] * self.n_features for _ in range(self.n_columns)]
        for term, row in zip(self.terms, G.rows, strict=True):
            for c, G_k in zip(term.columns, row, strict=True):
                for j, x in self.X.rows[term.row].items():
                    M[c][j] += G_k * x
        return Dense(M, self.X.denominator * G.denominator)

    def modulus(self, witness: Any) -> Fraction:
        """Return an m for which the objective less m‖W‖² is convex, at the best b and v."""
        fields(witness, "the witness", "point dual", "factors" * isinstance(self.loss, Squared))
        m, R = self.penalty.weights["ridge"], self.penalty
        m = shared_modulus(m, R.shared, self.n_columns // R.K) if R.shared else m
        if "factors" not in witness:
            return m
        tasks: list[list[Term]] = [[] for _ in range(self.n_columns)]
        for term in self.terms:
            tasks[term.columns[0]].append(term)
        factors = items(witness["factors"], "factors", self.n_columns)
        return m + max(NOTHING, min(map(self.curvature, tasks, factors)))

    def curvature(self, terms: list[Term], factor: Any) -> Fraction:
        """Return κ with C ⪰ κ I, where wᵀ C w is the quadratic part of one task's squared loss.

        C is Σ s x xᵀ, about the mean of x if b is free. C ⪰ C - AᵀA, and Gershgorin bounds that.
        """
        d, q = self.n_features, self.X.denominator
        A = dense(factor, "a factor", None, d)
        unit = common((term.weight.denominator for term in terms), len(terms))
        self.budget.spend(d * d * (len(terms) + len(A.rows) + SLOW), unit * q * A.denominator)
        s = [int(term.weight * unit) for term in terms]
        x = [[self.X.rows[term.row].get(j, 0) for term in terms] for j in range(d)]
        a = [[row[j] for row in A.rows] for j in range(d)]
        total, sums, floors = sum(s) or 1, [dot(s, x_j) * self.intercept for x_j in x], []
        for j in range(d):
            sx = list(map(mul, s, x[j]))
            D = [
                Fraction(total * dot(sx, x[k]) - sums[j] * sums[k], total * unit * q * q)
                - Fraction(dot(a[j], a[k]), A.denominator**2)
                for k in range(d)
            ]
            floors.append(2 * D[j] - sum(map(abs, D)))
        return min(floors)


def multitask(problem: Any, budget: Budget) -> Linear:
    """§3: each row of positive weight has one term, in the K columns of its task."""
    required = "y tasks loss loss_scale task_mean intercept trace_squared trace ridge"
    kind = lookup(LOSSES, problem.get("loss"), "loss")
    parameters = [parameter.name for parameter in fields_of(kind)]
    optional = " ".join([*PENALTIES, "shared edges bounds rows"])
    X, c, n, d = data(problem, " ".join([required, *parameters]), optional)
    loss = kind(*(setting(problem[name], name) for name in parameters))
    weights = {name: setting(problem.get(name, 0), name, zero=True) for name in PENALTIES}
    scale = setting(problem["loss_scale"], "loss_scale")
    mean, intercept = (flag(problem[name], name) for name in ("task_mean", "intercept"))
    y, coding = kind.targets(items(problem["y"], "y", n))
    names, tasks = encode(items(problem["tasks"], "tasks", n), "tasks")
    T, K = len(names), len(y[0])
    edges = []
    for edge in items(problem.get("edges", []), "edges"):
        s, t = (index(end, "an edge", T) * K for end in items(edge, "an edge", 3)[:2])
        budget.spend(K * SLOW)
        edges += [(s + k, t + k, setting(edge[2], "an edge's weight")) for k in range(K)]
    box = Box(problem["bounds"], T * K, d) if "bounds" in problem else UNBOUNDED
    shared = setting(problem["shared"], "shared") if "shared" in problem else NOTHING
    penalty = Regulariser(weights, edges, box, shared, K)
    totals = [Fraction(0)] * T
    for t, c_i in zip(tasks, c, strict=True):
        totals[t] += c_i
    terms = [
        Term(i, range(t * K, t * K + K), scale * c[i] / (totals[t] if mean else 1), y[i])
        for i, t in enumerate(tasks)
        if c[i]
    ]
    words = (
        f"Multi-task learning (rows: {n}, features: {d}, tasks: {T}, outputs: {K}).\n"
        f"Minimise {said(scale)} times the sum over tasks t of the {'mean' if mean else 'sum'} "
        f"over t's rows of {loss.words},\nplus {penalty.words()}, "
        f"where z = <x, w_t>{' + b_t with b_t free' * intercept}."
        + "".join(f" {name} is {problem[name]}." for name in parameters)
        + f"\nThe tasks t are, in order, {listed(names)}.{coding}"
        + "".join(f"\nThe {k} are {show(problem[k])}." for k in ("edges", "bounds") if k in problem)
    )
    return Linear(words, X, d, T * K, terms, loss, penalty, intercept, budget)


ROOT = -1


def tree(labels: list[Any], parents: Any) -> tuple[list[int], list[int], int]:
    """Number the T leaves, and then the inner nodes. Return each label's, each one's parent, T."""
    pairs = [items(pair, "an entry of parents", 2) for pair in items(parents, "parents")]
    inner, above = encode([pair[1] for pair in pairs], "parents")
    is_inner = set(map(repr, inner))
    leaves = [label for label in labels if repr(label) not in is_inner]
    node = {repr(label): a for a, label in enumerate(leaves + inner)}
    parent = [ROOT] * len(node)
    for (child, _), position in zip(pairs, above, strict=True):
        a = node.get(repr(child if type(child) is str else number(child)), ROOT)
        expect(a != ROOT and parent[a] == ROOT, "tree", f"{show(child)} is unknown, or repeated")
        parent[a] = len(leaves) + position
    return [node[repr(label)] for label in labels], parent, len(leaves)


def weighted(problem: Any, budget: Budget) -> Linear:
    """Stage 1 of §5 and §7.1. A row's weight is split equally among its nodes.

    It has a term for each set of siblings that its shares pass, and one for each leaf's expert.
    """
    X, c, n, d = data(problem, "y tasks lam penalty", "parents")
    name = lookup(WEIGHTED_PENALTIES, problem["penalty"], "penalty")
    R = Regulariser({name: setting(problem["lam"], "lam")})
    y, coding = class_targets(items(problem["y"], "y", n))
    if type(items(problem["tasks"], "tasks", n)[0]) is list:
        tasks, width = members(problem["tasks"], "tasks")
        labels = list(map(Fraction, range(width)))
    else:
        labels, positions = encode(problem["tasks"], "tasks")
        tasks = [frozenset([t]) for t in positions]
    expect(any(tasks), "empty", "no row has a task")
    node, parent, T = tree(labels, problem.get("parents", []))
    N, K, terms = len(parent), len(y[0]), []
    expect(n * N <= MAX_VALUES, "size", "there are too many tasks")
    children, paths = defaultdict(list), [[a] for a in range(N)]
    for a, path in enumerate(paths):
        children[parent[a]].append(a)
        while parent[path[-1]] != ROOT:
            budget.spend(SLOW)
            path.append(parent[path[-1]])
            expect(len(path) <= N, "tree", "parents has a cycle")
    for i in (i for i in range(n) if c[i] and tasks[i]):
        own, share = sorted(node[label] for label in tasks[i]), c[i] / len(tasks[i])
        budget.spend(N + sum(len(paths[a]) for a in own))
        passes = Counter(b for a in own for b in paths[a])
        for above in sorted({parent[b] for b in passes}):
            counts = [passes.get(b, 0) for b in children[above]]
            total = sum(counts)
            target = [Fraction(count, total) if count else NOTHING for count in counts]
            terms.append(Term(i, tuple(children[above]), share * total, target))
        terms += [Term(i, range(N + l * K, N + l * K + K), share, y[i]) for l in own if l < T]
    words = (
        f"Stage 1 of weighted multi-task learning (rows: {n}, features: {d}, tasks: {T}, "
        f"classes: {K}).\nMinimise the sum over rows of the mean over the row's tasks l of "
        f"-ln p(l | x) - ln p(y | x, l),\nplus {R.words()}, where each p is a softmax of "
        f"columns of W. Nothing is said of stage 2.{coding}"
    ) + (N > T) * (
        f"\nThe tasks are the leaves of a tree (inner nodes: {N - T}), and p(l | x) is the product "
        "of a softmax\namong siblings at each step down to l. An inner node l has no p(y | x, l)."
    )
    return Linear(words, X, d, N + T * K, terms, Multinomial(), R, False, budget)


# ---- F-space ----
#
# Take vectors ψ(s, l) with ⟨ψ(s, l), ψ(t, l)⟩ = similarity(s, t), orthogonal for different l. Then
# φ(A) = Σ_{l∈A} ψ(|A|, l) has ⟨φ(A), φ(B)⟩ = F(A, B), which is eq. (3). Of the two extra labels, L
# stands for the empty set, with φ(∅) = ψ(1, L), and L + 1 is in no set. A vector is held as its
# coefficients on the ψ, with that of ψ(s, l) in column (s - 1)(L + 2) + l.

SIMILARITIES: dict[str, Callable[[Any, Any], Any]] = {"dice": dice, "cosine": cosine}
RIVALS = {"all": MAX_LABELS, "neighbors": 1}  # In how many labels a rival may differ.


@cache
def on_grid(similarity: Callable[[Any, Any], Any], s: int, t: int, grid: int) -> int:
    """Return grid·similarity(s, t), with an error under 2: the interval is narrower than 1."""
    return math.floor((similarity(enclose(s), t) * grid).low)


def distance(similarity: Callable[[Any, Any], Any], s: int, t: int, shared: int) -> Interval:
    """Return ‖φ(A) - φ(B)‖ for different sets of sizes s and t, with `shared` labels in both."""
    known, key = PRECISION.get().distances, (similarity, s, t, shared)
    if key not in known:
        known[key] = sqrt(squared_distance(shared * similarity(enclose(s), t) if shared else 0))
    return known[key]


class Image:
    """A vector z of F-space, with its inner products against the ψ in multiples of 1 / `unit`."""

    def __init__(self, space: "FSpace", z: dict[int, int], denominator: int) -> None:
        self.space, self.denominator, self.grid = space, denominator, PRECISION.get().grid
        self.unit = denominator * self.grid
        self.sizes = sorted({column // space.stride + 1 for column in z})
        space.budget.spend(space.stride * len(self.sizes) + SLOW, denominator)
        starts = [(t - 1) * space.stride for t in self.sizes]
        self.by_label = [[z.get(start + l, 0) for start in starts] for l in range(space.stride)]
        # A coefficient of z counts towards one label only. So this bounds the error of any sum of
        # `scores` over distinct labels.
        self.error = 2 * sum(map(abs, z.values()))
        self.known: dict[int, list[int]] = {}

    def scores(self, s: int) -> list[int]:
        """Return ⟨z, ψ(s, l)⟩ for each l."""
        if s not in self.known:
            steps = (self.space.stride + SLOW // 10) * (len(self.sizes) + 5)
            self.space.budget.spend(steps, self.denominator)
            weights = [on_grid(self.space.similarity, s, t, self.grid) for t in self.sizes]
            self.known[s] = [dot(weights, coefficients) for coefficients in self.by_label]
        return self.known[s]

    def inner(self, u: dict[int, int], denominator: int) -> Interval:
        """Return ⟨z, u⟩."""
        stride, error = self.space.stride, self.error * max(map(abs, u.values()), default=0)
        total = sum(u_k * self.scores(k // stride + 1)[k % stride] for k, u_k in u.items())
        error *= len({k // stride for k in u})  # One sum over distinct labels for each size.
        return between(total - error, total + error) / (self.unit * denominator)


class FSpace:
    """The data of a model that maps x to W x in F-space."""

    constant = Fraction(0)
    truncated = False
    ridge: Fraction  # The weight of ‖W‖² in the objective, whose other terms are convex.

    def __init__(self, problem: Any, keys: str, budget: Budget) -> None:
        self.X, self.c, self.n, self.d = data(problem, f"Y {keys}")
        self.similarity = lookup(SIMILARITIES, problem.get("similarity", "dice"), "similarity")
        self.sets, self.L = members(items(problem["Y"], "Y", self.n), "Y")
        expect(self.L > 0, "empty", "Y must have a column")
        expect(self.L <= MAX_LABELS, "size", f"Y has over {MAX_LABELS} labels")
        self.budget, self.stride = budget, self.L + 2
        self.sizes = f"(rows: {self.n}, features: {self.d}, labels: {self.L})"

    def modulus(self, witness: Any) -> Fraction:
        fields(witness, "the witness", "point dual")
        return self.ridge

    def phi(self, A: frozenset[int]) -> dict[int, int]:
        return {(len(A) - 1) * self.stride + l: 1 for l in A} if A else {self.L: 1}

    def vectors(self, value: Any, name: str, height: int) -> Sparse:
        return sparse(value, name, height, self.L * self.stride)

    def inner(self, A: Sparse, B: Sparse) -> Interval:
        """Return Σ_i ⟨a_i, b_i⟩."""
        pairs = ((a, b) for a, b in zip(A.rows, B.rows, strict=True) if a and b)
        return enclose(sum(Image(self, a, A.denominator).inner(b, B.denominator) for a, b in pairs))

    def expand(self, U: Sparse) -> tuple[Sparse, Interval]:
        """Return every W x_i, and ‖W‖² = Σ_i ⟨W x_i, u_i⟩, for W = Σ_i u_i x_iᵀ."""
        (X, Xt), budget = with_transpose(self.X), self.budget
        if self.n * self.n < 8 * sum(map(len, X.rows)):  # Either order gives X Xᵀ U.
            Z = product(product(X, Xt, budget), U, budget)
        else:
            Z = product(X, product(Xt, U, budget), budget)
        return Z, self.inner(Z, U)

    def weights(self, point: dict[str, Any]) -> tuple[Sparse, Interval]:
        """Return every W x_i and ‖W‖², for a W that is given by `samples` or by `features`."""
        expect(("samples" in point) != ("features" in point), "keys", "a point must give one W")
        if "samples" in point:
            return self.expand(self.vectors(point["samples"], "samples", self.n))
        W = self.vectors(point["features"], "features", self.d)
        return product(self.X, W, self.budget), self.inner(W, W)


class Ridge(FSpace):
    """Ridge regression in F-space."""

    def __init__(self, problem: Any, budget: Budget) -> None:
        super().__init__(problem, "ridge", budget)
        self.ridge = setting(problem["ridge"], "ridge")
        self.truths = Sparse([*map(self.phi, self.sets)], 1)
        self.words = (
            f"Ridge regression in F-space {self.sizes}.\nMinimise the sum over rows of "
            f"||phi(L_i) - W x_i||^2, plus {said(self.ridge)} ||W||_F^2,\n"
            "where <phi(A), phi(B)> is the dice similarity."
        )

    def objective(self, point: Any) -> Interval:
        Z, squares = self.weights(fields(point, "the point", "", "samples features"))
        total = self.ridge * squares
        for c, z, truth in zip(self.c, Z.rows, self.truths.rows, strict=True):
            image = Image(self, z, Z.denominator)
            total += c * fridge_loss(image.inner(truth, 1), image.inner(z, Z.denominator))
        return total

    def weighed(self, E: Sparse) -> Sparse:
        """Return the vectors c_i e_i."""
        unit = common((c.denominator for c in self.c), self.n)
        pairs = zip((int(c * unit) for c in self.c), E.rows, strict=True)
        return Sparse([{k: c * e[k] for k in e} for c, e in pairs], E.denominator * unit)

    def dual_value(self, dual: Any, point: Any = None) -> Interval:
        E = self.vectors(fields(dual, "the dual", "residuals")["residuals"], "residuals", self.n)
        U = self.weighed(E)
        with_truths, squares = self.inner(U, self.truths), self.inner(U, E)
        return fridge_dual(with_truths, squares, self.expand(U)[1], self.ridge)


class Choice(NamedTuple):
    """Every way to take `need` of some scores, in decreasing order, from position `start` on."""

    sums: list[int]  # sums[k] is the sum of the first k scores.
    start: int
    need: int

    def best(self) -> int:
        return self.sums[self.start + self.need] - self.sums[self.start]

    def worst(self) -> int:
        return self.sums[-1] - self.sums[-1 - self.need]

    def ways(self) -> int:
        return math.comb(len(self.sums) - 1 - self.start, self.need)

    def total(self) -> int:
        """Return the sum over all the ways. Each score is taken equally often."""
        often = math.comb(len(self.sums) - 2 - self.start, self.need - 1) if self.need else 0
        return often * (self.sums[-1] - self.sums[self.start])


def running_sums(scores: Iterable[int]) -> list[int]:
    return list(accumulate(sorted(scores, reverse=True), initial=0))


class Multipliers(NamedTuple):
    """β_i^ω = α_i^ω / ‖φ(L_i) - φ(ω)‖ makes W = Σ_i u_i x_iᵀ rational."""

    U: Sparse
    alpha_sum: Interval
    feasible: bool  # It is shown that 0 <= α <= C c_i on rivals, and that α = 0 elsewhere.
    infeasible: bool  # The opposite is shown.
    pairs: set[tuple[int, frozenset[int]]]


class Family(NamedTuple):
    """The rivals of one row that have `size` labels, `kept` of them from the truth.

    They share one length N. The slack of each is max(0, the sum of its labels' scores - cut) / N,
    for a cut from `least` to `most`.
    """

    size: int
    kept: int
    scores: list[int]
    N: Interval
    least: int
    most: int


class Labeling(FSpace):
    """Maximal Margin Labeling. An all-zero row has a slack of 1 for each rival, whatever W is.

    Those rows make up `constant`, which `objective` and `dual_value` leave out.
    """

    def __init__(self, problem: Any, budget: Budget) -> None:
        super().__init__(problem, "C similarity rivals", budget)
        self.C, self.ridge = setting(problem["C"], "C"), Fraction(1, 2)
        self.reach = min(self.L, lookup(RIVALS, problem["rivals"], "rivals"))
        rivals = sum(math.comb(self.L, k) for k in range(1, self.reach + 1))
        blank = sum(c for c, x in zip(self.c, self.X.rows, strict=True) if not x)
        self.constant = self.C * rivals * blank
        self.words = (
            f"Maximal Margin Labeling {self.sizes}.\nMinimise ||W||^2 / 2 plus {said(self.C)} "
            "times the sum over rows i and rivals w of\n"
            "max(0, 1 - <W x_i, phi(L_i) - phi(w)> / ||phi(L_i) - phi(w)||),\n"
            f"where <phi(A), phi(B)> is the {problem['similarity']} similarity, and a rival "
            f"differs from L_i in 1 to {self.reach} labels."
        )

    def multipliers(self, value: Any) -> Multipliers:
        """Read entries that are each [i, the labels of ω, β]."""
        entries = [items(each, "a multiplier", 3) for each in items(value, "multipliers")]
        (betas,), unit = dense([[beta for _, _, beta in entries]], "multipliers")
        self.budget.spend(SLOW * len(entries), unit)
        U: list[dict[int, int]] = [defaultdict(int) for _ in range(self.n)]
        seen, alpha_sum, feasible, infeasible = set(), enclose(0), True, False
        for (i, labels, _), beta in zip(entries, betas, strict=True):
            truth = self.sets[index(i, "a multiplier's row", self.n)]
            rival = frozenset(index(l, "a rival", self.L) for l in items(labels, "a rival"))
            expect(len(rival) == len(labels), "repeat", "a rival repeats a label")
            require(rival != truth, "rival", "a multiplier is on a row's own label set")
            require((i, rival) not in seen, "twice", "two multipliers have one row and rival")
            seen.add((i, rival))
            length = distance(self.similarity, len(truth), len(rival), len(truth & rival))
            alpha = length * Fraction(beta, unit)
            counts = self.X.rows[i] and len(truth ^ rival) <= self.reach
            headroom = (self.C * self.c[i] if counts else 0) - alpha
            feasible &= beta >= 0 and headroom.low >= 0
            infeasible |= beta < 0 or headroom.high < 0
            alpha_sum += alpha
            for k in self.phi(truth):
                U[i][k] += beta
            for k in self.phi(rival):
                U[i][k] -= beta
        return Multipliers(Sparse(U, unit), alpha_sum, feasible, infeasible, seen)

    def saturated(self, listed: Multipliers, point: Any) -> Multipliers:
        """Add α = C c_i for each rival that is not listed and is shown to have a slack at `point`.

        Its β is rounded down. No pair is taken twice, so α stays feasible whatever the point is.
        """
        expect(self.L <= MAX_SWEPT, "size", f"saturated takes at most {MAX_SWEPT} labels")
        self.budget.spend(4 * self.n * 2**self.L)
        Z, grid, alpha_sum = self.images(point)[0], PRECISION.get().grid, listed.alpha_sum
        bounds = [self.C * c if x else NOTHING for c, x in zip(self.c, self.X.rows, strict=True)]
        scale = grid * common((bound.denominator for bound in bounds), self.n)
        U = [Counter({k: scale * u_k for k, u_k in u.items()}) for u in listed.U.rows]
        unit = scale * listed.U.denominator
        for i, (bound, z, truth) in enumerate(zip(bounds, Z.rows, self.sets, strict=True)):
            for family in self.families(Image(self, z, Z.denominator), truth) if bound else ():
                rivals = [w for w in self.violated(family, truth) if (i, w) not in listed.pairs]
                self.budget.spend(self.L * len(rivals) + SLOW, unit)
                length = distance(self.similarity, len(truth), family.size, family.kept)
                beta = int(bound * unit) // grid * math.floor((grid / length).low)
                alpha_sum += length * Fraction(beta * len(rivals), unit)
                for k in self.phi(truth):
                    U[i][k] += beta * len(rivals)
                for l, count in Counter(chain.from_iterable(w or [self.L] for w in rivals)).items():
                    U[i][max(family.size - 1, 0) * self.stride + l] -= beta * count
        return listed._replace(U=Sparse([*map(dict, U)], unit), alpha_sum=alpha_sum)

    def violated(self, family: Family, truth: frozenset[int]) -> list[frozenset[int]]:
        """List the rivals of a family that are shown to have a slack."""
        sides = (truth, family.kept), (set(range(self.L)) - truth, family.size - family.kept)
        inside, outside = (
            [(A, sum(map(family.scores.__getitem__, A))) for A in combinations(*side)]
            for side in sides
        )
        cuts = [(A, family.most - a) for A, a in inside]
        return [frozenset(A + B) for A, cut in cuts for B, b in outside if b > cut]

    def dual_value(self, dual: Any, point: Any = None) -> Interval:
        """Enclose eq. (5). If 0 <= α <= C c_i, then C c_i max(0, 1 - margin) >= α (1 - margin).

        These add up to Σ α - ⟨W_α, W⟩, and ‖W‖² / 2 - ⟨W_α, W⟩ >= -‖W_α‖² / 2.
        """
        alpha = self.multipliers(
            fields(dual, "the dual", "multipliers", "saturated")["multipliers"]
        )
        require(alpha.feasible, "multiplier", "a multiplier is outside its range")
        if flag(dual.get("saturated", False), "saturated"):
            alpha = self.saturated(alpha, point)
        return labeling_dual(alpha.alpha_sum, self.expand(alpha.U)[1])

    def images(self, point: Any) -> tuple[Sparse, Interval]:
        """Return every W x_i, and ‖W‖²."""
        if "multipliers" in fields(point, "the point", "splits", "samples features multipliers"):
            fields(point, "the point", "splits multipliers")
            return self.expand(self.multipliers(point["multipliers"]).U)
        return self.weights(point)

    def objective(self, point: Any) -> Interval:
        """Enclose eq. (4)."""
        Z, squares = self.images(point)
        self.splits, slack = index(point["splits"], "splits", MAX_STEPS), enclose(0)
        for t in map(len, self.sets):  # About one piece of work for each family of rivals.
            families = (min(t, self.reach) + 1) * (min(self.L - t, self.reach) + 1)
            self.budget.spend(SLOW * families, Z.denominator)
        for c, x, z, truth in zip(self.c, self.X.rows, Z.rows, self.sets, strict=True):
            if c and x:
                slack += c * self.slack(Image(self, z, Z.denominator), truth)
        return labeling_primal(squares, self.C, slack)

    def families(self, z: Image, truth: frozenset[int]) -> Iterator[Family]:
        """Yield one row's rivals, by size. The cut is the truth's score less N."""
        t, L = len(truth), self.L
        empty = z.scores(1)[L]
        own = sum(z.scores(t)[l] for l in truth) if truth else empty
        for s in range(max(0, t - self.reach), min(L, t + self.reach) + 1):
            for kept in range(max(0, s - (L - t)), min(s, t) + 1):
                if not 1 <= (t - kept) + (s - kept) <= self.reach:
                    continue
                N, lead = distance(self.similarity, t, s, kept) * z.unit, own - (0 if s else empty)
                # The truth's score and the rival's may each be off by z.error.
                least = lead - math.ceil(N.high) - 2 * z.error
                most = lead - math.floor(N.low) + 2 * z.error
                yield Family(s, kept, z.scores(max(s, 1)), N, least, most)

    def slack(self, z: Image, truth: frozenset[int]) -> Interval:
        """Enclose the sum of one row's slacks."""
        total = enclose(0)
        for s, families in groupby(self.families(z, truth), lambda family: family.size):
            scores = z.scores(max(s, 1))
            inside = running_sums(scores[l] for l in truth)
            outside = running_sums(scores[l] for l in range(self.L) if l not in truth)
            for _, kept, _, N, least, most in families:
                choices = Choice(inside, 0, kept), Choice(outside, 0, s - kept)
                low, high, count = self.hinges(-least, *choices)
                if count:
                    total += between(max(0, low - count * (most - least)), high) / N
        return total

    def hinges(self, offset: int, first: Choice, second: Choice) -> tuple[int, int, int]:
        """Bound Σ max(0, v) over v = offset + a way of `first` + a way of `second`.

        Return a lower bound, an upper bound, and how many of the v they count. The rest are <= 0.
        """
        low = high = counted = 0
        families = [(offset, first, second)]
        while families:
            offset, a, b = families.pop()
            best, worst = offset + a.best() + b.best(), offset + a.worst() + b.worst()
            if best <= 0:
                continue
            if worst < 0 and self.splits:  # A score of `a` is either taken or left.
                self.splits -= 1
                self.budget.spend(SLOW // 2, best)
                if a.best() == a.worst():
                    a, b = b, a
                head = a.sums[a.start + 1] - a.sums[a.start]
                families.append((offset + head, Choice(a.sums, a.start + 1, a.need - 1), b))
                families.append((offset, Choice(a.sums, a.start + 1, a.need), b))
                continue
            count = a.ways() * b.ways()
            total = count * offset + a.total() * b.ways() + b.total() * a.ways()
            counted += count
            low += max(0, total)
            high += math.ceil(chord(count, total, worst, Fraction(best))) if worst < 0 else total
            self.truncated |= worst < 0
        return low, high, counted


# ---- Claims ----

Model = Linear | Ridge | Labeling
MODELS: dict[str, Callable[[Any, Budget], Model]] = {
    "labeling": Labeling,
    "fridge": Ridge,
    "multitask": multitask,
    "weighted": weighted,
}


def read_model(problem: Any, budget: Budget) -> Model:
    expect(type(problem) is dict, "type", "the problem must be an object")
    return lookup(MODELS, problem.get("model"), "model")(problem, budget)


def judge(model: Model, optimum: Interval, verdict: Any) -> str:
    """Establish that a candidate is within tol of the optimum, or that it is not."""
    candidate = fields(verdict, "the verdict", "candidate tol within")["candidate"]
    tol, within = setting(verdict["tol"], "tol"), flag(verdict["within"], "within")
    value = model.objective(candidate)
    over = excess(value, optimum, tol)
    near, far, figures = over.high <= 0, over.low > 0, f"Its objective is {span(value)}."
    subject, caveat = "objective", ""
    if isinstance(model, Labeling) and "multipliers" in candidate:  # Eq. (5) may pass it too.
        alpha = model.multipliers(candidate["multipliers"])
        dual = labeling_dual(alpha.alpha_sum, model.expand(alpha.U)[1])
        under = deficit(dual, optimum, tol)
        if not near and alpha.feasible and under.high <= 0:
            near, subject, caveat = True, "dual value", " That is not shown of its W's objective."
        far &= alpha.infeasible or under.low > 0
        figures += f"\nIts dual value is {span(dual)}." if alpha.feasible else ""
        figures += "\nIts multipliers are outside their range." * alpha.infeasible
    claim = f"is {'within' if within else 'not within'} {said(tol)} of the optimum, relatively"
    require(near if within else far, "verdict", f"it is not shown that the candidate {claim}")
    return f"The {subject} of the candidate in the file {claim}.{caveat}\n{figures}"


def span(x: Interval) -> str:
    digits = PRECISION.get().short.prec
    shown = 17 if digits == PRECISIONS[0] else digits
    low, high = Context(shown, ROUND_FLOOR).plus(x.low), Context(shown, ROUND_CEILING).plus(x.high)
    return f"between {low if low else 0:g} and {high if high else 0:g}"


def digest(problem: Any) -> str:
    text = json.dumps(problem, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def verify(proof: Any, steps: int = MAX_STEPS) -> str:
    """Return in words what a proof establishes. Raise `Refusal` unless that is all it claims."""
    known = type(proof) is dict and proof.get("format") == FORMAT
    expect(known, "format", "this is not a proof file")
    version = proof.get("version")
    expect(type(version) is int and version in (1, 2), "version", f"version is {show(version)}")
    keys = "format version package digest problem witness lower upper"
    fields(proof, "the proof", keys, "verdict radius digits")
    expect(type(proof["package"]) is str, "type", "package must be a string")
    with precision(proof.get("digits", PRECISIONS[0])):
        return establish(proof, Budget(steps))


def establish(proof: dict[str, Any], budget: Budget) -> str:
    """Check each claim. `optimum` leaves out the model's constant."""
    lower, upper = number(proof["lower"]), number(proof["upper"])
    model = read_model(proof["problem"], budget)
    require(proof["digest"] == digest(proof["problem"]), "digest", "the problem has been changed")
    witness = fields(proof["witness"], "the witness", "point dual", "factors")
    # No objective is negative.
    least = positive_part(model.dual_value(witness["dual"], witness["point"]))
    optimum, m = between(least, model.objective(witness["point"])), model.modulus(witness)
    low, high = (Fraction(end) + model.constant for end in (optimum.low, optimum.high))
    shown = f"the witness shows only that the optimum is {span(between(low, high))}"
    require(lower <= low, "lower", f"the lower bound is {show(proof['lower'])}, but {shown}")
    require(upper >= high, "upper", f"the upper bound is {show(proof['upper'])}, but {shown}")
    lines = [model.words]
    if "sample_weight" in proof["problem"]:
        lines.append("In each sum or mean over rows, a row counts as often as its sample_weight.")
    lines.append(f"The problem's SHA-256 digest is {proof['digest']}.")
    lines.append(f"The optimum is {span(between(lower, upper))}.")
    if "radius" in proof:  # m‖W - W*‖² <= the objective less the optimum <= upper - lower.
        radius = number(proof["radius"])
        expect(radius >= 0, "sign", "the radius cannot be negative")
        require(m > 0, "radius", "it is not shown that the objective is strongly convex in W")
        require(upper - lower <= m * radius**2, "radius", "the bounds are too wide for the radius")
        most = Context(3, ROUND_CEILING).plus(enclose(radius).high)
        lines.append(f"The optimal W is unique. The point's W is within {most:g} of it, in norm.")
    if model.constant:
        lines.append(f"All-zero rows add a constant {span(enclose(model.constant))}.")
        lines.append(f"Without it, as in all that follows, the optimum is {span(optimum)}.")
    if "verdict" in proof:
        lines.append(judge(model, optimum, proof["verdict"]))
    return "\n".join(lines)


def main(arguments: Sequence[str]) -> int:
    """Check the one file that is named, print the outcome, and return the exit code."""
    try:
        expect(len(arguments) == 1, "usage", "give one file: python -I -S verifier.py FILE")
        print(f"{verify(load(arguments[0]))}\nACCEPTED")
    except Refusal as refusal:
        print(f"{refusal.word}: {refusal}")
        return refusal.code
    except MemoryError:
        print("UNREADABLE: there is not enough memory to check this proof")
        return 2
    return 0


if __name__ == "__main__":
    gc.disable()  # Nothing here forms a cycle, and searching for one is slow.
    sys.exit(main(sys.argv[1:]))
