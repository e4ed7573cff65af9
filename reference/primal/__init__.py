"""The primal route: the papers' programs in cvxpy, line by line, for small problems.

Start with a model's own file: `labeling`, `fridge`, `multitask` or `weighted`. `program` hands what
they write to a user, and `solving` holds all that a solver needs besides.
"""
