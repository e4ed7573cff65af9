"""Load the public data sets from one folder. docs/results.md gives its layout."""

import gzip
import tarfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

import reference as ref

YAHOO_FULL = ("Arts", "Business", "Education", "Health", "Reference", "Science")
YAHOO_REDUCED = tuple(
    sorted((*YAHOO_FULL, "Computers", "Entertainment", "Recreation", "Social", "Society"))
)
DOMAINS = ("books", "dvd", "electronics", "kitchen")
SCHOOL_SPLITS = 10

# For each subfolder: where to download its data, and how to lay it out.
SOURCES = {
    "yahoo-full": (
        "http://mulan.sourceforge.net/datasets-mlc.html",
        "each whole Yahoo set as Arts1.arff with Arts1.xml, Business1.arff, and so on",
    ),
    "yahoo-5000": (
        "http://www.lamda.nju.edu.cn/files/MDDM-expdata.rar",
        "arts.mat, business.mat, ..., each with train_data, test_data, train_target, test_target",
    ),
    "mulan": (
        "http://mulan.sourceforge.net/datasets-mlc.html",
        "a folder for each set, such as scene/ with scene-train.arff, scene-test.arff, scene.xml",
    ),
    "school": (
        "https://home.ttic.edu/~argyriou/code/",
        "school_b.mat, and school_1_indexes.mat to school_10_indexes.mat",
    ),
    "sentiment": (
        "https://www.cs.jhu.edu/~mdredze/datasets/sentiment/processed_acl.tar.gz",
        "books/, dvd/, electronics/ and kitchen/, each with positive.review and negative.review",
    ),
    "hallmarks-of-cancer": (
        "https://github.com/sb895/Hallmarks-of-Cancer",
        "an archive of the repository, with its text/ and labels/, as hoc.tar.gz",
    ),
}


@dataclass(frozen=True, eq=False)
class Labeled:
    """Features X (n x d, dense or CSR) and label sets Y (n x L, of 0 and 1)."""

    X: Any
    Y: NDArray[Any]

    def rows(self, index: Any) -> "Labeled":
        """Return the rows that a slice or an array of indices picks."""
        return Labeled(self.X[index], self.Y[index])

    def unit_rows(self) -> "Labeled":
        """Scale each row that is not all zero to length 1."""
        return Labeled(normalize(self.X), self.Y)


@dataclass(frozen=True, eq=False)
class Tasks:
    """Features X (n x d, dense or CSR), targets y (n) and each row's task (n)."""

    X: Any
    y: NDArray[Any]
    tasks: NDArray[Any]

    def rows(self, index: Any) -> "Tasks":
        """Return the rows that a slice or an array of indices picks."""
        return Tasks(self.X[index], self.y[index], self.tasks[index])

    def unit_rows(self) -> "Tasks":
        """Scale each row that is not all zero to length 1."""
        return Tasks(normalize(self.X), self.y, self.tasks)

    def pooled(self) -> "Tasks":
        """Put every row in one task."""
        return Tasks(self.X, self.y, np.zeros(len(self.y), dtype=np.intp))


def yahoo_full(root: Path, name: str, n_labels: int | None = None) -> Labeled:
    """Return a set of YAHOO_FULL as term counts, with all labels or the commonest `n_labels`."""
    data = _arff(locate(root, "yahoo-full", f"{name}1.arff"))
    return Labeled(data.X, _commonest(data.Y, n_labels))


def yahoo_reduced(root: Path, name: str, n_labels: int | None = None) -> Labeled:
    """Return a set of YAHOO_REDUCED, training rows first. Its rows have length 1 or 0."""
    parts = "train_data", "test_data", "train_target", "test_target"
    X, X_test, Y, Y_test = _matlab(locate(root, "yahoo-5000", f"{name.lower()}.mat"), *parts)
    labels = (np.hstack([Y, Y_test]).T > 0).astype(np.int64)
    return Labeled(sp.csr_array(np.vstack([X, X_test])), _commonest(labels, n_labels))


def mulan(root: Path, name: str, part: str = "train") -> Labeled:
    """Return the "train" or "test" part of one of Mulan's sets, unscaled."""
    return _arff(locate(root, "mulan", f"{name}/{name}-{part}.arff"))


def school(root: Path) -> Tasks:
    """Return the exam scores. The last feature is 1, and the schools are numbered from 0."""
    x, y, starts = _matlab(locate(root, "school", "school_b.mat"), "x", "y", "task_indexes")
    tasks = np.searchsorted(starts.ravel() - 1, np.arange(y.size), side="right") - 1
    return Tasks(np.ascontiguousarray(x.T), y.ravel(), tasks)


def school_split(root: Path, number: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the training and test rows of a standard split, numbered from 1."""
    train, test = _matlab(locate(root, "school", f"school_{number}_indexes.mat"), "tr", "tst")
    return train.ravel().astype(np.intp) - 1, test.ravel().astype(np.intp) - 1


def sentiment(root: Path) -> Tasks:
    """Return the reviews as term counts, with y = ±1: by domain, and the positive ones first."""
    for domain in DOMAINS:
        for sign in ("positive", "negative"):
            locate(root, "sentiment", f"{domain}/{sign}.review")
    data: Any = ref.read_dataset(root / "sentiment")
    return Tasks(data.X, data.y, data.tasks)


def hallmarks(root: Path) -> tuple[list[str], NDArray[np.int64]]:
    """Return the abstracts, and for each the top classes given to any of its sentences."""
    path = locate(root, "hallmarks-of-cancer", "hoc.tar")
    files: dict[str, dict[str, str]] = {"text": {}, "labels": {}}
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                name = PurePosixPath(member.name)
                wanted = member.isfile() and name.parent.name in files and name.stem.isdigit()
                if wanted and (file := archive.extractfile(member)):
                    files[name.parent.name][name.stem] = file.read().decode()
    except (tarfile.TarError, OSError, EOFError, UnicodeError) as error:
        raise _unusable(path, "is damaged", path.parent) from error
    if not files["text"] or files["text"].keys() != files["labels"].keys():
        raise _unusable(path, "does not pair each text with its labels", path.parent)
    abstracts = sorted(files["text"], key=int)
    sets = [_top_classes(files["labels"][abstract]) for abstract in abstracts]
    classes = sorted(set().union(*sets))
    Y = np.array([[name in found for name in classes] for found in sets], dtype=np.int64)
    return [files["text"][abstract] for abstract in abstracts], Y


def locate(root: Path, folder: str, name: str) -> Path:
    """Return the path of a data file, gzipped or not, or say how to get it."""
    path = root / folder / name
    for candidate in (path, path.with_name(f"{path.name}.gz")):
        if candidate.is_file():
            return candidate
    raise _unusable(path, "is missing", root / folder)


def _unusable(path: Path, fault: str, folder: Path) -> ref.InputError:
    address, layout = SOURCES[folder.name]
    return ref.InputError(
        f"{path} {fault}. Download the data from {address} and put in {folder}: {layout}. "
        "To try the command without it, use --quick."
    )


def _arff(path: Path) -> Labeled:
    data: Any = ref.read_dataset(path)
    return Labeled(data.X, data.Y)


def _matlab(path: Path, *names: str) -> list[NDArray[np.float64]]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            variables = scipy.io.loadmat(file, spmatrix=False)
    except Exception as error:  # SciPy reports damage with errors of many types.
        raise _unusable(path, "is not a MATLAB file that can be read", path.parent) from error
    if absent := [name for name in names if name not in variables]:
        raise _unusable(path, f"has no {absent[0]}", path.parent)
    return [variables[name].astype(np.float64) for name in names]  # School is stored as uint8.


def _commonest(Y: NDArray[Any], n_labels: int | None) -> NDArray[Any]:
    return Y[:, np.sort(np.argsort(-Y.sum(axis=0), kind="stable")[:n_labels])]


def _top_classes(annotation: str) -> set[str]:
    """Parse a label file, where < opens a sentence, AND joins labels and -- joins levels."""
    labels = annotation.replace(" AND", "<").split("<")
    return {label.split("--")[0].strip() for label in labels} - {"", "NULL"}
