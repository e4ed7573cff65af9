import re
import sys
from types import SimpleNamespace

import pytest
from sympy import Rational

from proofs import Agrees, Chapter, Equal, Equation, Guarantee, ProofError, claim, markup, run
from proofs.pages import APPENDICES


@claim("One and one")
def true():
    """The sum is $2$."""
    yield Equal("1 + 1 = 2", 1 + 1, 2)


@claim("Two and two")
def also():
    """The sum is $4$."""
    yield Equal("2 + 2 = 4", 2 + 2, 4)


@claim("One too many")
def false():
    """The sum is $3$."""
    yield Equal("1 + 1 = 3", 1 + 1, 3)


@claim("Tenths", "In floats.")
def rounded():
    """The sum is near $0.3$."""
    yield Agrees("0.1 + 0.2 = 0.3", 0.1 + 0.2, Rational(3, 10))


@pytest.fixture
def package(monkeypatch):
    chapters = [
        Chapter(name, name.title(), "Sums.", [c]) for name, c in [("first", true), ("second", also)]
    ]
    package = SimpleNamespace(CHAPTERS=chapters, ERRATA=[], EQUATIONS=[], GUARANTEES=[])
    monkeypatch.setitem(sys.modules, "proofs.sums", package)
    monkeypatch.setattr(run, "PACKAGES", {"sums": "Sums"})
    return package


def names(folder):
    return sorted(path.stem for path in folder.iterdir())


def test_check_writes_nothing_and_finds_a_missing_edited_or_stray_page(package, tmp_path, capsys):
    assert run.main(["--check"], tmp_path) == 1
    assert names(tmp_path) == []
    assert run.main([], tmp_path) == run.main(["--check"], tmp_path) == 0
    assert names(tmp_path) == sorted(["README", "first", "second", *APPENDICES])
    for name, fault in [("first.md", "first.md is out of date"), ("old.md", "from no chapter")]:
        capsys.readouterr()
        (tmp_path / name).write_text("Edited.")
        assert run.main(["--check"], tmp_path) == 1
        assert fault in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "pages"),
    [("test_run.also", ["second"]), ("second", ["second"]), ("sums", ["first", "second"])],
)
def test_a_selection_writes_only_its_own_pages(package, tmp_path, name, pages):
    assert run.main([name], tmp_path) == 0
    assert names(tmp_path) == pages


def test_an_unknown_name_lists_the_choices(package, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        run.main(["first", "third"], tmp_path)
    assert "no third; choose from sums, first, second" in capsys.readouterr().err


def test_a_false_claim_fails_the_run_and_no_page_is_written(package, tmp_path, capsys):
    package.CHAPTERS.append(Chapter("third", "Third", "Sums.", [false]))
    assert run.main([], tmp_path) == 1
    assert "FAIL  test_run.false: One too many" in capsys.readouterr().out
    assert names(tmp_path) == []


@pytest.mark.parametrize(
    ("code", "proof", "test", "fault"),
    [
        ("reference/fspace.py::absent", true, "tests/conftest.py", "does not define absent"),
        ("reference/fspace.py::embedding", true, "tests/absent.py", "absent.py does not exist"),
        ("reference/fspace.py::embedding", false, "tests/conftest.py", "is in no chapter"),
    ],
)
def test_the_table_names_only_what_exists(package, tmp_path, capsys, code, proof, test, fault):
    package.EQUATIONS.append(Equation("(1)", "A sum", [code], [], [proof], [test]))
    assert run.main([], tmp_path) == 1
    assert fault in capsys.readouterr().err


@pytest.mark.parametrize(("flags", "goes_on"), [([], True), (["-x"], False)])
def test_the_run_can_stop_at_the_first_failure(package, tmp_path, capsys, flags, goes_on):
    package.CHAPTERS.insert(0, Chapter("third", "Third", "Sums.", [false]))
    assert run.main(flags, tmp_path) == 1
    assert ("ok  " in capsys.readouterr().out) == goes_on


def test_a_guarantee_lists_only_proved_theorems(package, tmp_path, capsys):
    package.GUARANTEES.append(Guarantee("Sums are right", [true], "Nothing."))
    assert run.main([], tmp_path) == 1
    assert "'One and one', which is not proved" in capsys.readouterr().err


def test_the_index_is_a_reading_path_and_the_scopes_have_their_own_page(package, tmp_path):
    assert run.main([], tmp_path) == 0
    index, scope = ((tmp_path / f"{name}.md").read_text("utf-8") for name in ("README", "scope"))
    assert "1. **[First](first.md).** Sums.\n2. **[Second](second.md).** Sums." in index
    assert "One and one" not in index
    assert "| [One and one](first.md#one-and-one) | exact at fixed sizes |" in scope
    order = "".join(re.findall("<!-- toctree(.*?)-->", index, flags=re.DOTALL)).split()
    assert sorted([*order, "README"]) == names(tmp_path)


def test_a_page_folds_its_bookkeeping_away_but_never_a_label(package, tmp_path):
    package.CHAPTERS[0] = Chapter("first", "First", "Sums.", [true, rounded], lambda: "The idea.")
    assert run.main([], tmp_path) == 0
    page = (tmp_path / "first.md").read_text("utf-8")
    visible = re.sub("<details>.*?</details>", "", page, flags=re.DOTALL)
    for text in ["# First\n\nThe idea.", "1 + 1", "[Exact at fixed", "[Tested]", "In floats."]:
        assert text in visible
    for text in ["Source: ", "0.1 + 0.2"]:
        assert text in page
        assert text not in visible
    assert "Next: [Second](second.md)" in visible


def test_links_must_lead_to_a_page_and_a_heading():
    text = "## F is one\n[a](#f-is-one) [b](a.md#f-is-two) [c](absent.md) $`[d](x)`$"
    assert markup.broken_links({"a.md": text}) == [
        "a.md links to a.md#f-is-two",
        "a.md links to absent.md",
    ]


def test_mathematics_takes_githubs_safe_forms():
    assert markup.prose("If $a<b$, $$a_1$$ holds.") == (
        "If $`a\\lt b`$,\n\n```math\na_1\n```\n\nholds."
    )


@pytest.mark.parametrize("text", [r"$\operatorname{tr}$", "$a +\nb$", "$$a"])
def test_mathematics_that_would_not_render_is_refused(text):
    with pytest.raises(ProofError):
        markup.prose(text)


def test_a_bar_in_a_table_is_refused():
    with pytest.raises(ProofError, match="bar"):
        markup.table(["Size"], [["$`|A|`$"]])
