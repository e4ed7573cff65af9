"""The pages of docs/derivations/, made from checked claims."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from proofs.claims import CITED, Chapter, Claim, Equation, Erratum, Guarantee, Label, foundations
from proofs.markup import anchor, display, function_link, prose, source_link, table
from proofs.steps import Agrees, ProofError

NOTICE = "<!-- Written by `python -m proofs`. Edit the proofs, not this page. -->"
FOOTER = (
    "[All derivations](README.md) · [Guarantees](guarantees.md) · [Errata](errata.md) · "
    "[Equations](equations.md)"
)

INTRODUCTION = """
    These pages derive both papers' models from the start. They assume linear algebra and Lagrange
    multipliers, and no Japanese. Read a paper's chapters in order, and turn to the shared
    lemmas when a proof points there. The [errata](errata.md) list
    where the papers are wrong or unclear, and the [equation table](equations.md) leads from each
    equation to its code, proof and test.

    The code solves each model by separate *routes*. The *primal* route states the paper's program
    in cvxpy, the *dual* route is an independent and faster solver, and the *certificate* bounds the
    optimum from both sides, given any candidate answer.
"""
GUIDE = """
    ## What the labels mean

    `python -m proofs` checks every claim and writes these pages. With `--check` it writes nothing,
    and fails if a page differs. The name of a chapter, such as `mml-dual`, or of a claim's
    function, such as `walk.chord`, selects part of the run. The machine gives each claim its label,
    from the steps that ran.
"""
MEANINGS = {
    Label.PROVED: "The claim has a formal statement, whose sizes and entries are all unknown. It "
    "is "
    "derived from its own hypotheses and from the claims that it names, with no cycle.",
    Label.CITED: "The theorem is not proved here.",
    Label.ARGUED: "sympy checks the marked formulas. The argument that joins them is unchecked.",
    Label.FIXED: "The check is exact at the sizes or numbers given, and says nothing of others.",
    Label.TESTED: "Some step uses a seeded sample, or floating point. It is evidence, not proof.",
}
LIMITS = """
    A formula marked ✓ stands for a checked step, and one marked *tested* compares floating-point
    code with exact values. Where a claim lists code, the run fails unless it calls those functions.
    In a proved claim they must occur in the statement, where their Python source runs on unknown
    reals, down every branch. [What the certificates rest on](guarantees.md) gathers the results.

    Two searches guard against an empty theorem. At small sizes, the run must find numbers that meet
    the hypotheses. It must also find numbers that refute the theorem's *false twin*, a variant with
    a mistake in it. Any answer of "unknown" is a failure. The other exact steps must reject
    perturbed copies of themselves, such as one with a side doubled.

    ## What is taken on trust

    - sympy's algebra, Z3's verdicts, and [the checker](../../proofs/logic/__init__.py) that joins
      them. It keeps sums in a normal form, writes the obligations of each induction, and says what
      each NumPy function means over the reals. Its tests compare it with plain arithmetic.
    - That a claim's words, and the typeset form of each step, say what its code says. The formal
      statement is the `Theorem` at the head of its source. Remarks between the steps are unchecked.
    - Real arithmetic. No claim is about rounding. Division by 0 gives 0, so a hypothesis must rule
      it out wherever it matters.
"""
GUARANTEES = """
    For each promise, this page lists the theorems that state it, all that they rest on, and the
    code between them and the product's answer that no proof reaches. The lists come from the run.
    Every promise also rests on [the checker](README.md#what-is-taken-on-trust).
"""
OPENINGS = {
    Label.PROVED: "Proof",
    Label.ARGUED: "Argument",
    Label.FIXED: "Check",
    Label.TESTED: "Test",
}
KINDS = {
    "error": ("Errors", "Corrected", "Counterexample"),
    "ambiguity": ("Ambiguities", "Our reading", "Why it matters"),
    "remark": ("Remarks", "Remark", "Illustration"),
}
ERRATA = """
    An *error* is a printed statement that a counterexample refutes. An *ambiguity* is a place where
    the paper leaves a choice open, and the choice matters. A *remark* refutes nothing. We read
    scanned copies, and mark each entry that may come from the scan and not from the authors.
    `python -m proofs` runs every example.
"""


@dataclass(frozen=True)
class Paper:
    """What one package of proofs exports."""

    title: str
    chapters: Sequence[Chapter]
    errata: Sequence[Erratum]
    equations: Sequence[Equation]
    guarantees: Sequence[Guarantee]


class Pages:
    """The pages of some papers, which know where each claim is written."""

    def __init__(self, papers: Sequence[Paper]) -> None:
        self.papers = papers
        self.homes = {c: ch.name for p in papers for ch in p.chapters for c in ch.claims}
        self.homes |= {e.witness: "errata" for paper in papers for e in paper.errata}

    def chapter(self, chapter: Chapter) -> str:
        """Return the page of one chapter."""
        blocks = []
        for part in chapter.parts:
            blocks += [prose(part)] if isinstance(part, str) else self._claim(part)
        return _page(chapter.title, [*blocks, "---", FOOTER])

    def index(self) -> str:
        """Return the list of chapters and claims, and the guide to the labels."""
        blocks = [prose(INTRODUCTION)]
        for paper in self.papers:
            blocks.append(f"## {paper.title}")
            for chapter in paper.chapters:
                rows = [[self._link(c), c.checked.label] for c in chapter.claims]
                blocks.append(f"**[{chapter.title}]({chapter.name}.md).** {prose(chapter.summary)}")
                blocks.append(table(["Claim", "Label"], rows))
        counts = Counter((c.checked.label, home == "errata") for c, home in self.homes.items())
        rows = [
            [label, text, str(counts[label, False]), str(counts[label, True])]
            for label, text in MEANINGS.items()
        ]
        labels = table(["Label", "Meaning", "In chapters", "In errata"], rows)
        return _page("Derivations", [*blocks, prose(GUIDE), labels, prose(LIMITS)])

    def guarantees(self) -> str:
        """Return what each promise of the product finally rests on."""
        blocks = [prose(GUARANTEES)]
        for promise in (g for paper in self.papers for g in paper.guarantees):
            if weak := [c.title for c in promise.theorems if c.checked.label is not Label.PROVED]:
                raise ProofError(f"{promise.title!r} lists {weak[0]!r}, which is not proved")
            below = [c for c in foundations(*promise.theorems) if c not in promise.theorems]
            lists = {
                "Theorems": promise.theorems,
                "They rest on": [c for c in below if c.checked.label is Label.PROVED],
                "Cited, and not proved": [c for c in below if c.checked.label is Label.CITED],
            }
            blocks.append(f"## {promise.title}")
            blocks += [
                f"**{name}:** {self._links(claims) or 'nothing'}." for name, claims in lists.items()
            ]
            blocks.append(f"**Not proved.** {prose(promise.unproved)}")
            if promise.evaluated:
                blocks.append(f"**Only evaluated:** {self._links(promise.evaluated)}.")
        return _page("What the certificates rest on", [*blocks, "---", FOOTER])

    def errata(self) -> str:
        """Return every erratum with its example, by paper and by kind."""
        blocks = [prose(ERRATA)]
        for paper in (paper for paper in self.papers if paper.errata):
            entries = sorted(paper.errata, key=lambda e: list(KINDS).index(e.kind))
            rows = [[e.kind, e.place, self._link(e.witness), "yes" * e.scan] for e in entries]
            blocks += [
                f"## {paper.title}",
                table(["Kind", "Place", "Entry", "May be the scan"], rows),
            ]
            for kind, group in groupby(entries, lambda e: e.kind):
                heading, comment, example = KINDS[kind]
                blocks.append(f"### {heading}")
                for e in group:
                    blocks += [
                        f"#### {e.witness.title}",
                        f"**Printed ({e.place}).** {prose(e.printed)}"
                        + " *This may come from the scan.*" * e.scan,
                        f"**{comment}.** {prose(e.comment)}",
                        f"**{example}.** {prose(e.witness.statement)}",
                        *_parts(e.witness),
                        f"**What the product does.** {prose(e.product)}",
                        self._evidence(e.witness),
                    ]
        return _page("Errata", [*blocks, "---", FOOTER])

    def equations(self) -> str:
        """Return the table from each equation to its code, proofs and tests."""
        blocks = ["A dash marks a route that has no use for the equation."]
        for paper in (paper for paper in self.papers if paper.equations):
            rows = []
            for row in paper.equations:
                links = [
                    [source_link(place) for place in row.primal],
                    [source_link(place) for place in row.dual],
                    [self._link(c) for c in row.proofs],
                    [source_link(place) for place in row.tests],
                ]
                name = f"**{row.label}** {prose(row.meaning)}"
                rows.append([name, *(";<br>".join(cell) or "—" for cell in links)])
            header = ["Equation", "Primal code", "Dual code", "Claims", "Test"]
            blocks += [f"## {paper.title}", table(header, rows)]
        return _page("From equations to code", [*blocks, "---", FOOTER])

    def _claim(self, claim: Claim) -> list[str]:
        parts = _parts(claim)
        if parts and (word := OPENINGS.get(claim.checked.label)):
            parts[0] = f"**{word}.**" + ("\n\n" if parts[0].startswith("```") else " ") + parts[0]
        statement = f"**Claim.** {prose(claim.statement)}"
        return [f"## {claim.title}", statement, *parts, self._evidence(claim)]

    def _evidence(self, claim: Claim) -> str:
        label = claim.checked.label
        note = CITED[claim.title] if label is Label.CITED else claim.note
        details = {
            "Source": function_link(claim.proof),
            "Code": ", ".join(map(function_link, claim.calls)),
            "Uses": self._links(claim.checked.uses),
            "Refuted twin": prose(claim.checked.twin),
        }
        small = " · ".join(f"{name}: {text}" for name, text in details.items() if text)
        heading = f"**{label.capitalize()}.** {' '.join(prose(note).split())}".rstrip()
        return f"> {heading}<br>\n> <sub>{small}</sub>"

    def _link(self, claim: Claim) -> str:
        if claim not in self.homes:
            raise ProofError(f"the claim {claim.title!r} is in no chapter")
        return f"[{claim.title}]({self.homes[claim]}.md#{anchor(claim.title)})"

    def _links(self, claims: Sequence[Claim]) -> str:
        links = {c: self._link(c) for c in claims}
        return "; ".join(links[c] for c in self.homes if c in links)


def _page(title: str, blocks: list[str]) -> str:
    return "\n\n".join([NOTICE, f"# {title}", *blocks]) + "\n"


def _parts(claim: Claim) -> list[str]:
    """Return the prose and the steps. A step with nothing to display is bookkeeping."""
    blocks = []
    for part in claim.checked.parts:
        if isinstance(part, str):
            blocks.append(prose(part))
        elif part.tex:
            mark = r"\textit{tested}" if isinstance(part, Agrees) else r"\checkmark"
            blocks.append(display(rf"{part.tex.rstrip()} \qquad {mark}"))
    return blocks
