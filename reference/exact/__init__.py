"""Refine a solution to many digits, or to a closed form. Only the final check needs trust.

Every model is written as a sum of `terms`, which `newton` minimises in long floats. `digits` has
the verifier bound the result, and `closed` finds it exactly and checks that it is optimal.
"""
