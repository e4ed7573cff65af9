"""An argument parser under which a command line keeps its meaning as flags are added."""

import argparse
import itertools
import re
import sys
from collections.abc import Iterable
from typing import Any

# The flags of the first release. An abbreviation that fits one of them never means a later flag.
FIRST_FLAGS = """
    --C --all-rows --analyzer --as --encoding --folds --form --format --help --intercept --json
    --keep --label-file --label-separator --labels --lam --lam1 --lam2 --loss --model --ngrams
    --no-intercept --normalizer --out --penalty --refine --ridge --rigorous --rivals --route --rows
    --rows-per-class --rows-per-task --rule --seed --set --similarity --solver --targets --task
    --test-fraction --text --time-limit --tol --top-labels --unit-rows --version --weighting --where
"""


class Parser(argparse.ArgumentParser):
    """A parser whose --task takes several columns, and yet leaves the positional arguments."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Parse, and give --task as many of the words after it as nothing else takes."""
        words = self.in_full(sys.argv[1:] if args is None else args)
        parsed, spare = super().parse_known_args(words, namespace)
        task = getattr(parsed, "task", None)
        for end, (flag, value) in enumerate(itertools.pairwise(words), start=2):
            if spare and value == task and len(flag) > 2 and "--task".startswith(flag):
                finer = words[end : end + len(spare)]
                if len(finer) == len(spare) and not any(w.startswith("-") for w in finer + spare):
                    del words[end : end + len(finer)]
                    parsed, spare = super().parse_known_args(words, namespace)
                    parsed.task = [task, *finer]
                    break
        return parsed, spare

    def in_full(self, given: Iterable[str]) -> list[str]:
        """Return the words, with each abbreviation of just one of the first flags spelled out."""
        words, first = list(given), set(FIRST_FLAGS.split())
        flags = set(re.findall(r"--[\w-]+", self.format_usage()))
        for i, word in enumerate(itertools.takewhile("--".__ne__, words)):
            start, equals, value = word.partition("=")
            meant = [flag for flag in flags & first if flag.startswith(start)]
            if len(start) > 2 and len(meant) == 1 and start not in flags | first:
                words[i] = meant[0] + equals + value
        return words
