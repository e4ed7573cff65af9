from reference.training.search import Choice, minimise

WEIGHT = Choice("lam", range(-9, 10), range(8, 11))  # First -1, 0 and 1.


def search(loss, *others, slight=0):
    tried = set()

    def noted(point):
        tried.add(tuple(point.values()))
        return loss(**point)

    return minimise(noted, [WEIGHT, *others], slight), tried


def test_a_grid_is_widened_only_at_the_end_that_is_best():
    assert search(lambda lam: lam**2) == ({"lam": 0}, {(-1,), (0,), (1,)})
    assert search(lambda lam: (lam - 4) ** 2) == ({"lam": 4}, {(i,) for i in range(-1, 6)})
    assert search(lambda lam: lam)[0] == {"lam": -9}


def test_a_tie_goes_to_the_first_and_a_slight_gain_is_not_pursued():
    assert search(lambda lam: 0)[0] == {"lam": -1}
    assert search(lambda lam: 1 - 1e-6 * lam, slight=1e-3)[0]["lam"] <= 3


def test_each_value_of_a_choice_is_judged_at_its_own_best_weight():
    def loss(lam, scaled):
        return (lam - 5) ** 2 if scaled else lam**2 + 1

    assert search(loss, Choice.among("scaled", False, True))[0] == {"lam": 5, "scaled": True}
    assert search(loss, Choice.among("scaled", False))[0] == {"lam": 0, "scaled": False}


def test_a_choice_is_not_judged_only_on_the_plateau_where_the_weight_was_left():
    def loss(lam, shared):
        return (lam - 2) ** 2 if shared and lam >= 0 else 20 + abs(lam + 6)

    assert search(loss, Choice.among("shared", False, True))[0] == {"lam": 2, "shared": True}
