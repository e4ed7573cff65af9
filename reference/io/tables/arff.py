"""Read an ARFF file, with labels named by Mulan's XML file or MEKA's -C."""

import functools
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.io import files, limits
from reference.io.dataset import Dataset, Request
from reference.io.names import find, shown
from reference.io.tables import arff_syntax, cells
from reference.io.tables.arff_syntax import Attribute, Relation
from reference.io.tables.cells import Column
from reference.io.tables.columns import assemble
from reference.problems.checks import Floats, Matrix

# Attributes with the same number of values share one matrix.
_one_hot = functools.lru_cache(maxsize=16)(np.eye)


def read(request: Request) -> Dataset:
    """Read dense or sparse ARFF."""
    relation = arff_syntax.parse(files.read_text(request.path, request.encoding))
    if not relation.lines:
        raise InputError("it has no rows after @data; give at least one sample")
    table = _Table(relation)
    if request.answers and not request.labels and (request.label_file or not request.targets):
        request = replace(request, label_file=request.label_file or _beside(request.path, relation))
        positions = _label_positions(relation, request)
        limits.require_shape(len(relation.lines), len(positions), "labels", dense=True)
        for j in positions:
            table.require_known(j)
        if len(positions) == 1:  # Otherwise a lone column of words is taken for lists of labels.
            cells.flags(table.column(positions[0]))
        request = replace(request, labels=[table.names[j] for j in positions], label_separator=None)
    return replace(assemble(table, request), files=tuple(filter(None, [request.label_file])))


def _label_positions(relation: Relation, request: Request) -> list[int]:
    names = [attribute.name for attribute in relation.attributes]
    if label_file := request.label_file:
        return sorted(find(_mulan_labels(label_file), names, f"label file {label_file.name}"))
    xml = _usual_xml(request.path).name
    remedy = f"put Mulan's {xml} beside it, or give label_file, labels or targets"
    option = _meka_option(relation)
    if not option:
        raise InputError(f"nothing says which attributes are labels, such as MEKA's -C; {remedy}")
    count = int(option[1])
    if not 0 < abs(count) < len(names):
        raise InputError(
            f"@relation has -C {count}, but there are {len(names)} attributes; "
            "give the number of labels, negative if they come last"
        )
    # Weka's filters append themselves to the name. Mulan's medical set keeps a stale -C this way.
    if re.search(r"attribute\.(Remove|Reorder)\b", option.string[option.end() :]):
        raise InputError(f"Weka moved attributes after -C {count} was written; {remedy}")
    return list(range(len(names))[:count] if count > 0 else range(len(names))[count:])


def _meka_option(relation: Relation) -> re.Match[str] | None:
    """Find -C n. What comes before a colon is the data set's name."""
    return re.search(r"(?:^|[\s:])-C\s*(-?\d{1,18})\b", relation.name.split(":", 1)[-1])


def _usual_xml(path: Path) -> Path:
    part = r"(?i)([-_.](train(ing)?|test|tra|tst|val(id)?|dev|(fold)?\d+)\d*){1,3}$"
    return path.with_name(re.sub(part, "", files.plain_name(path).stem) + ".xml")


def _beside(path: Path, relation: Relation) -> Path | None:
    """For a-b-train.arff, find a-b-train.xml or a-b.xml, or else a.xml if there is no -C."""
    name = files.plain_name(path).name
    starts = [path.with_name(f"{name[: m.start()]}.xml") for m in re.finditer(r"[-_. ]", name)]
    others = [] if _meka_option(relation) else starts[::-1]
    return next(filter(Path.is_file, [starts[-1], _usual_xml(path), *others]), None)


def _mulan_labels(path: Path) -> list[str]:
    try:
        root = ElementTree.fromstring(files.read_bytes(path).lstrip())
    except InputError as error:
        raise type(error)(f"label file {path}: {error}") from error
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"label file {path} is not readable XML ({error}); correct it") from error
    names = [label.get("name", "") for label in root.iterfind(".//{*}label")]
    if not names or "" in names:
        raise InputError(f'label file {path} does not name its labels; write <label name="..."/>')
    return list(dict.fromkeys(names))


class _Table:
    """A relation's attributes, as columns and as features."""

    def __init__(self, relation: Relation) -> None:
        self.relation = relation
        self.names = [attribute.name for attribute in relation.attributes]
        self.codes = relation.codes.tocsc()

    def column(self, j: int) -> Column:
        attribute, codes = self.relation.attributes[j], self._codes(j)
        words = list(attribute.values)
        distinct, inverse = np.unique(codes, return_inverse=True)
        texts = [
            "" if np.isnan(code) else words[int(code)] if words else str(code).removesuffix(".0")
            for code in distinct.tolist()
        ]
        return Column(attribute.name, [texts[k] for k in inverse.tolist()], self.relation.lines)

    def features(self, free: list[int], wanted: Sequence[str] | None) -> tuple[Matrix, list[str]]:
        attributes, n = self.relation.attributes, len(self.relation.lines)
        encodings = {j: _encoding(attributes[j]) for j in free}
        names = [name for j in free for name in encodings[j][0]]
        owners = [(j, k) for j in free for k in range(len(encodings[j][0]))]
        if wanted is not None:
            owners, names = [owners[k] for k in find(wanted, names, "the model")], list(wanted)
        limits.require_shape(n, len(names), "features", dense=not self.relation.sparse)
        unknown = np.flatnonzero(~np.isfinite(self.codes.data))
        doubtful = set(np.searchsorted(self.codes.indptr, unknown, side="right") - 1)
        for j in dict.fromkeys(j for j, _ in owners):
            if j in doubtful or attributes[j].kind != "numeric":
                self._check(j)
        bounds = self.codes.indptr.tolist()
        rows, values, starts = [np.empty(0, np.int32)], [np.empty(0)], [0]
        for j, k in owners:
            stored = slice(bounds[j], bounds[j + 1])
            where, what = self.codes.indices[stored], self.codes.data[stored]
            if (table := encodings[j][1]) is not None:
                if table[0, k]:  # What a sparse row leaves out is the first value, not zero.
                    where, what = np.arange(n, dtype=np.int32), self._codes(j)
                what = table[what.astype(np.intp), k]
                where, what = where[what != 0], what[what != 0]
            rows.append(where)
            values.append(what)
            starts.append(starts[-1] + len(rows[-1]))
            limits.require(starts[-1], "values")
        parts = np.concatenate(values), np.concatenate(rows), np.array(starts, dtype=np.int32)
        X = sp.csc_array(parts, shape=(n, len(names)))
        return X.tocsr() if self.relation.sparse else X.toarray(order="C"), names

    def require_known(self, j: int) -> None:
        """Refuse an attribute that has a missing or infinite value."""
        if not np.isfinite(self.codes.data[slice(*self.codes.indptr[j : j + 2])]).all():
            row = int(np.isfinite(self._codes(j)).argmin())
            self.column(j).refuse(row, "; fill in a finite value, or drop the row")

    def _codes(self, j: int) -> Floats:
        stored = slice(*self.codes.indptr[j : j + 2])
        codes = np.zeros(self.codes.shape[0])
        codes[self.codes.indices[stored]] = self.codes.data[stored]
        return codes

    def _check(self, j: int) -> None:
        """Refuse an attribute that cannot be a feature."""
        attribute = self.relation.attributes[j]
        if attribute.kind == "string":
            raise InputError(
                f"attribute {shown(attribute.name)} holds text; name it in text, task or "
                "targets, or remove it"
            )
        self.require_known(j)
        if len(attribute.values) > limits.LIMITS["categories"]:
            if len(np.unique(self._codes(j))) < self.codes.shape[0]:
                limits.require(len(attribute.values), "categories")
            warnings.warn(
                f"attribute {shown(attribute.name)} names each row, so its column is set to 0",
                stacklevel=2,
            )


def _encoding(attribute: Attribute) -> tuple[list[str], Floats | None]:
    """Return an attribute's feature names and, if it is nominal, the features of each value.

    Only the header decides, so that a training file and its test file get the same columns.
    """
    name, values = attribute.name, list(attribute.values)
    if attribute.kind != "nominal":
        return [name], None
    if len(values) > limits.LIMITS["categories"]:
        return [name], np.zeros((len(values), 1))
    if len(values) > 2:
        return [f"{name}={value}" for value in values], _one_hot(len(values))
    numbers = [cells.TRUTH.get(value.lower(), cells.number(value, ".")) for value in values]
    if all(x is not None and np.isfinite(x) for x in numbers) and len(set(numbers)) == len(values):
        return [name], np.array(numbers, dtype=np.float64)[:, None]
    return [f"{name}={max(values)}"], np.array([[float(v == max(values))] for v in values])
