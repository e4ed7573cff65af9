"""New flags, and a --task of several columns, change the meaning of no released command line."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

from reference.cli import parser

RELEASED = Path(__file__).parents[1] / "interface" / "released.txt"


def below(parser, name):
    return next(a.choices for a in parser._actions if isinstance(a.choices, dict))[name]


def test_every_abbreviation_of_a_released_flag_keeps_its_meaning():
    released, top = defaultdict(set), parser()
    for command, flag in re.findall(r"^reference(.*?) (--\S+) takes", RELEASED.read_text(), re.M):
        released[command].add(flag)
    assert "--weighting" in released[" train mml"]
    for command, flags in released.items():
        here = top
        for name in command.split():
            here = below(here, name)
        for prefix in {flag[:end] for flag in flags for end in range(3, len(flag))} - flags:
            if len(meant := [flag for flag in flags if flag.startswith(prefix)]) == 1:
                assert prefix not in here._option_string_actions
                fitting = [flag for flag in here._option_string_actions if flag.startswith(prefix)]
                assert meant in (fitting, here.in_full([prefix])), command


def test_an_abbreviation_is_spelled_out_only_where_it_is_a_flag():
    line = "train mtrl --weight=tf --s 3 --weights c --lam 2 --out m -- --weight"
    found = parser().parse_args(line.split())
    assert (found.weighting, found.seed, found.weights) == ("tf", 3, "c")
    assert (found.values, found.data) == ([2], "--weight")


@pytest.mark.parametrize(
    ("line", "task"),
    [
        ("solve wmtl --task a DATA", "a"),
        ("solve wmtl --task a b DATA", ["a", "b"]),
        ("solve wmtl --tas a b c --json DATA", ["a", "b", "c"]),
        ("solve wmtl DATA --task a b --lam 2", ["a", "b"]),
        ("predict --task a MODEL DATA", "a"),
        ("predict --task a MODEL --json DATA", "a"),
        ("predict --task a b MODEL --json DATA", ["a", "b"]),
        ("evaluate MODEL --task a b DATA", ["a", "b"]),
    ],
)
def test_task_takes_the_words_that_the_positional_arguments_leave(line, task):
    arguments = parser().parse_args(line.split())
    assert (arguments.task, arguments.data) == (task, "DATA")


@pytest.mark.parametrize("words", ["DATA --task a --json b", "DATA --task a b --typo", "DATA b"])
def test_a_stray_word_is_still_refused(run, words):
    result = run("solve", "wmtl", *words.split())
    assert result.code == 2
    assert "unrecognized arguments" in result.err
