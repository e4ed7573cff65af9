import json
from fractions import Fraction

import jsonschema
import numpy as np
import pytest
import sympy

import reference as ref
from reference.validate import wording
from reference.validate.multitask import linear
from reference.validate.results.presets import PRESETS
from reference.validate.vectors import cases, generated
from tests.conformance import mistakes, regenerate

VECTORS = {case.id: case for case in cases.shipped()}
ON_PAPER = {
    "mml-001": "1/18",
    "mml-002": "0.055",
    "fridge-001": "19/9",
    "mtfl-001": "47",
    "mtfl-002": "4.32",
    "mtrl-001": "10.845",
    "stl-001": "5",
    "multitask-001": "12.25",
    "sparse-001": "13.75",
    "sparse-002": "17.5",
    "shared-001": "10",
    "weights-001": "19.5",
    "weights-002": "0.255",
    "unpenalized-001": "5/14",
    "sparse-012": "3",
    "sparse-014": "84",
    "graph-001": "6",
    "bounds-001": "1/2",
    "huber-001": "26.25",
    "hinge-001": "3/5",
    "poisson-001": "log(27/16)",
    "malsar-006": "5.75",
}


def test_there_are_sixty_small_vectors_that_cover_every_preset():
    assert len(VECTORS) >= 60
    assert {case.model for case in VECTORS.values()} == set(PRESETS)
    assert all(regenerate.path(case).stat().st_size < 5000 for case in VECTORS.values())


def test_an_id_keeps_its_problem():
    ledger = json.loads(regenerate.LEDGER.read_text())
    assert {id: regenerate.fingerprint(case) for id, case in VECTORS.items()} == ledger


def test_the_vectors_follow_the_schema():
    schema = json.loads(cases.SCHEMA.read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for case in VECTORS.values():
        validator.validate(json.loads(cases.as_json(case.record | case.space())))
    assert not validator.is_valid(VECTORS["mtfl-001"].record | {"model": "mml"})
    assert not validator.is_valid(VECTORS["mtfl-001"].record | {"sample_weight": [1, 1]})


def assert_rounds_to(shipped, low, high):
    """All between two Fractions must round to the Decimal, and to the float that it reads as."""
    place = min(shipped.as_tuple().exponent, shipped.adjusted() - 16)
    unit = Fraction(10) ** (max(place, -22) if shipped else -22)
    assert Fraction(shipped) - unit / 2 <= low <= high <= Fraction(shipped) + unit / 2
    assert not shipped or float(low) == float(shipped) == float(high)


def pairs(shipped, other):
    assert np.shape(shipped) == np.shape(other)
    return zip(np.array(shipped, object).flat, np.array(other, object).flat, strict=True)


def test_every_closed_form_rounds_to_the_shipped_digits():
    records = list(map(cases.as_written, VECTORS))
    assert sum("closed_form" in record for record in records) >= 50
    for record in records:
        forms = record.get("closed_form", {})
        is_whole = forms.keys() == {"optimum", *record["proved_unique"]}
        assert is_whole != ("no_closed_form" in record)
        for key in forms:
            for shipped, text in pairs(record[key], forms[key]):
                value = Fraction(str(sympy.sympify(text).evalf(50)))
                assert_rounds_to(shipped, value, value)


def test_the_answer_on_paper_is_shipped_as_it_is_written():
    record = VECTORS["mtfl-002"].record
    assert record["expected_W"] == [[2.5, 0], [0, 0.5]]
    assert record["closed_form"]["expected_W"] == [["5/2", "0"], ["0", "1/2"]]
    assert "-0.70710678118654752," in regenerate.path(VECTORS["mml-001"]).read_text()


@pytest.mark.thorough
@pytest.mark.parametrize("id", VECTORS)
def test_a_fresh_exact_solve_proves_the_shipped_digits(id):
    case, shipped = VECTORS[id], cases.as_written(id)
    exact, arrays = regenerate.enclosed(regenerate.Literal(case))
    assert_rounds_to(shipped["optimum"], exact.lower, exact.upper)
    assert shipped["proved_unique"] == {k: radius is not None for k, (_, radius) in arrays.items()}
    for key, (values, radius) in arrays.items():
        for digits, value in pairs(shipped[key], values) if radius is not None else ():
            assert_rounds_to(digits, value - radius, value + radius)

    assert shipped["formula"] == wording.formula(case.problem)
    if "Y" in case.record:
        assert shipped["label_sets"] == case.space()["label_sets"].tolist()
    else:
        W = np.array(case.record["expected_W"])
        b = np.array(case.record.get("expected_intercept", 0 * W[0]))
        certified = linear.objective(case.problem, W, b)  # With an allowance of about 1e-14.
        assert case.record["lower"] <= certified <= (1 + 1e-13) * case.record["lower"]

    # A solver reads the nearest floats. That moves the answer no more than the manual says.
    floats, nearby = regenerate.enclosed(case)
    for record in (shipped, case.record):
        lower, upper = Fraction(record["lower"]), Fraction(record["upper"])
        assert lower <= min(exact.lower, floats.lower) <= max(exact.upper, floats.upper) <= upper
        assert upper - lower <= 2e-15 * upper
    for key, (values, _) in nearby.items():
        if shipped["proved_unique"][key]:
            expected = np.array(case.record[key])
            assert abs(values - expected).max() <= 1e-14 * max(abs(expected).max(), 1)


def test_an_intercept_is_not_called_unique_where_the_loss_is_flat():
    X, y = [[1], [-1]], [1, -1]  # At W = 1/4, any intercept up to 3/4 in size is as good.
    for loss, is_unique in (("hinge", False), ("squared_hinge", True)):
        problem = ref.MultiTaskProblem(X, y, loss=loss, ridge=4, intercept=True)
        exact = ref.solve(problem, digits=regenerate.DIGITS).exact
        assert regenerate.has_best_intercepts(problem, exact) == is_unique


@pytest.mark.parametrize(("id", "optimum"), ON_PAPER.items())
def test_the_optimum_is_the_one_that_is_worked_out_on_paper(id, optimum):
    record, value = cases.as_written(id), sympy.sympify(optimum, rational=True)
    assert record["comment"].endswith(f"the optimum is {optimum}.")
    assert_rounds_to(record["optimum"], *[Fraction(str(value.evalf(50)))] * 2)
    assert not value.is_Rational or record["closed_form"]["optimum"] == str(value)


@pytest.mark.thorough
@pytest.mark.parametrize(
    "id", ["mml-005", "fridge-002", "mtfl-003", "rmtl-003", "wmtl-001", "tree-001"]
)
def test_a_vector_lists_the_mistakes_that_it_exposes(id):
    measured, listed = mistakes.exposed(VECTORS[id]), VECTORS[id].record["exposes"]
    assert measured == pytest.approx(listed, rel=0.1)  # They are kept to two digits.


def test_every_mistake_is_exposed_by_several_vectors():
    for kind, bugs in mistakes.MISTAKES.items():
        own = [c.record["exposes"] for c in VECTORS.values() if isinstance(c.problem, kind)]
        assert all(sum(bug in exposes for exposes in own) >= 3 for bug in bugs)
    for bug in mistakes.BY_FIELD:
        assert sum(bug in case.record["exposes"] for case in VECTORS.values()) >= 3


def test_a_model_that_is_exported_unasked_has_no_field_that_a_program_may_not_know():
    assert len(cases.select(cases.USUAL, {})) == 81
    for model in cases.USUAL:
        for case in [*cases.select([model], {}), *generated.generate(model, {}, 0)]:
            fields = "l21", "l1", "l21_squared", "graph", "bounds", "shared", "parents"
            assert not any(np.any(getattr(case.problem, f, 0)) for f in (*fields, "sample_weight"))
            assert case.arguments.get("loss", "squared") in generated.OPTIONS["loss"]
