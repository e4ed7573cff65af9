import re

import pytest

from proofs import ProofError, markup, run
from proofs.lessons import labeling, writing

CHAPTERS = [chapter for paper in run.load() for chapter in paper.chapters]


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda c: c.name)
def test_a_page_opens_with_the_numbers_that_the_code_now_gives(chapter):
    lesson = markup.prose(chapter.lesson())
    page = (markup.PAGES / f"{chapter.name}.md").read_text(encoding="utf-8")
    assert f"# {chapter.title}\n\n{lesson}\n\n## " in page
    assert re.match(r"[^#]+\n## An example\n", lesson)


def test_a_lesson_fails_once_the_code_contradicts_its_words(monkeypatch):
    monkeypatch.setattr(labeling.ref, "f_measure", labeling.ref.accuracy)
    with pytest.raises(ProofError, match="only F tells the last two apart"):
        labeling.measure()


@pytest.mark.parametrize(
    ("value", "text"),
    [(2 / 3, "0.667"), (-1e-12, "0"), (41.0, "41"), ([[1, -2.5]], "((1, −2.5))"), ("∅", "∅")],
)
def test_numbers_are_shown_plainly(value, text):
    assert writing.show(value) == text


def test_a_solvers_last_digits_do_not_change_a_page():
    assert writing.show(0.0625 - 1e-9) == writing.show(0.0625 + 1e-9)
