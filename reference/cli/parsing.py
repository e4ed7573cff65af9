"""An argument parser under which a command line keeps its meaning as flags are added."""

import argparse
import itertools
import sys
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
        words = list(sys.argv[1:] if args is None else args)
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

    def _get_option_tuples(self, option_string: str) -> Any:
        matches = super()._get_option_tuples(option_string)
        return [match for match in matches if match[1] in FIRST_FLAGS.split()] or matches
