"""Turn texts or columns of numbers into a model's X, the same way every time."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import StandardScaler, normalize

from reference.errors import InputError
from reference.io import limits
from reference.io.dataset import Dataset
from reference.problems import checks, stack
from reference.problems.checks import Floats, Ints, Matrix
from reference.solutions.expansion import dense

MAX_NGRAM = 10
# Thai, Lao, Myanmar, Khmer, kana and Chinese characters, which have no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


def unit_rows(X: Matrix) -> Matrix:
    """Return X with each row that is not zero scaled to length 1."""
    # Dividing by the largest entry first keeps tiny rows from being taken for zero.
    return normalize(normalize(X, "max")) if X.shape[0] else X


@dataclass(frozen=True)
class Terms:
    """What is counted in a text: runs of `shortest` to `longest` words or characters."""

    analyzer: str
    shortest: int
    longest: int

    def __post_init__(self) -> None:
        checks.choice(self.analyzer, "analyzer", ("word", "char"))
        if not 1 <= self.shortest <= self.longest <= MAX_NGRAM:
            raise InputError(
                f"ngrams is {self.shortest} to {self.longest}; give two lengths from 1 to "
                f"{MAX_NGRAM}, the shorter first"
            )

    @classmethod
    def suiting(
        cls, texts: Sequence[str], analyzer: str | None, ngrams: Sequence[int] | None
    ) -> "Terms":
        """Fill in what is None: words, or 1 to 3 characters if a fifth of the text is unspaced."""
        if analyzer is None:
            unspaced = sum(len(_UNSPACED.findall(folded(text))) for text in texts)
            analyzer = "char" if 5 * unspaced > sum(map(len, texts)) else "word"
        return cls(analyzer, *(ngrams or (1, 3 if analyzer == "char" else 1)))

    def counter(self, vocabulary: Sequence[str] | None = None) -> CountVectorizer:
        """Return the vectorizer. Saved models depend on these settings."""
        return CountVectorizer(
            analyzer=self.analyzer,
            ngram_range=(self.shortest, self.longest),
            preprocessor=folded,
            token_pattern=r"\b\w\w+\b" if self.analyzer == "word" else None,
            vocabulary=vocabulary,
        )


@dataclass(frozen=True, eq=False)
class Features:
    """The steps from `width` inputs to X, in the order of the attributes. Each may be absent.

    Attributes
    ----------
    names : list of str
        The vocabulary, or the names of the input's columns if it has any.
    terms, idf, unit_rows
        What is counted in a text, the factor of each count, and whether rows get length 1.
    means, scales : arrays of shape (width,)
        Subtracted from the columns, and then their divisors. Sparse data has no `means`.
    bias : float
        The value of a last, constant column, or 0 for none. Its weight is penalised like any other.
    columns : array of int
        Of a precomputed kernel, the columns that belong to the training rows. The rest are dropped.
    """

    width: int
    names: list[str] | None = field(repr=False)
    terms: Terms | None
    idf: Floats | None = field(repr=False)
    unit_rows: bool
    means: Floats | None = field(default=None, repr=False)
    scales: Floats | None = field(default=None, repr=False)
    bias: float = 0.0
    columns: Ints | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for name in ("names", "idf", "means", "scales"):
            if (part := getattr(self, name)) is not None and len(part) != self.width:
                raise InputError(f"{name} does not have {self.width} entries")
        if self.scales is not None and not (self.scales > 0).all():
            raise InputError("a scale is not positive")
        checks.number(self.bias, "bias", zero=True)
        if self.columns is not None and not np.isin(self.columns, range(self.width)).all():
            raise InputError("a column is outside the input")
        if self.terms and len(set(self.names or ())) != self.width:
            raise InputError(f"the vocabulary does not have {self.width} distinct terms")

    @property
    def n_outputs(self) -> int:
        """The number of X's columns."""
        return self.width + bool(self.bias) if self.columns is None else len(self.columns)

    def transform(self, inputs: Any) -> Matrix:
        """Return X for a list of texts, or for a matrix or a data frame of numbers."""
        if self.terms:
            texts = list(inputs) if hasattr(inputs, "__iter__") else [None]
            single = isinstance(inputs, str) or hasattr(inputs, "columns")
            if single or not all(isinstance(text, str) for text in texts):
                raise InputError("the model was trained on text; give a list of strings")
            inputs = self.terms.counter(self.names).transform(texts)
        elif hasattr(inputs, "columns") and self.names:
            if missing := [name for name in self.names if name not in inputs.columns]:
                raise InputError(f"the data frame has no column {missing[0]!r}; add it")
            inputs = inputs[self.names]
        return self.weigh(stack.mapped(inputs, partial(checks.features, n_features=self.width)))

    def weigh(self, counts: Matrix) -> Matrix:
        """Return X from the counts of terms, or from the input's own numbers."""
        if isinstance(counts, stack.Stack):
            return stack.mapped(counts, self.weigh)
        X = counts if self.idf is None else counts @ sp.diags_array(self.idf)
        return self.finish(unit_rows(X) if self.unit_rows else X)

    def finish(self, X: Matrix) -> Matrix:
        """Take the steps from `means` on."""
        if isinstance(X, stack.Stack):
            return stack.mapped(X, self.finish)
        if self.means is not None:
            X = dense(X) - self.means
        if self.scales is not None:
            X = X @ sp.diags_array(1 / self.scales) if sp.issparse(X) else X / self.scales
        if self.bias:
            parts = [X, np.full((X.shape[0], 1), self.bias)]
            X = sp.hstack(parts, format="csr") if sp.issparse(X) else np.hstack(parts)
        return X if self.columns is None else X[:, self.columns]

    def prepared(self, X: Matrix, weights: Any, *, standardize: bool, bias: bool) -> "Features":
        """Learn the means, the scales and the bias from the training rows' X so far."""
        features = self
        X, weights = stack.table_of(X, weights)
        if standardize:
            scaler = StandardScaler(with_mean=False).fit(X, sample_weight=weights)
            means = None if sp.issparse(X) else scaler.mean_
            features = replace(self, means=means, scales=scaler.scale_)
        if bias:  # As long as a typical row, so that its penalty is slight in any units.
            X = features.finish(X)
            length = np.sqrt(np.average((X * X).sum(axis=1), weights=weights))
            features = replace(features, bias=float(f"{length or 1:.1g}"))
        return features


@dataclass(frozen=True)
class Recipe:
    """How to make `Features`, before any data is seen."""

    terms: Terms | None = None
    idf: bool = False
    unit_rows: bool = False

    def fit(self, data: Dataset) -> tuple[Features, Matrix]:
        """Learn the vocabulary and the weights from `data`, and return them with its X."""
        counts, names = data.X, data.feature_names
        if self.terms:
            counter = self.terms.counter()
            try:
                counts = counter.fit_transform(data.texts)
            except ValueError as error:
                raise InputError(
                    "the texts have no terms to count; check the column of text, or use "
                    "--analyzer char or shorter --ngrams"
                ) from error
            limits.require(len(counter.vocabulary_), "features")
            names = counter.get_feature_names_out().tolist()
        counts = stack.mapped(counts, checks.training_features)
        features = Features(counts.shape[1], names, self.terms, None, self.unit_rows)
        if self.idf:
            if (whole := counts[:]).min() < 0:
                raise InputError("TF-IDF needs counts, but a feature is negative; leave it out")
            features = replace(features, idf=TfidfTransformer().fit(whole).idf_)
        return features, features.weigh(counts)


def folded(text: str) -> str:
    """Return a text without its differences of letter case and width."""
    return unicodedata.normalize("NFKC", text).lower()
