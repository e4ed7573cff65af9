"""The fast solvers of multi-task and weighted multi-task learning. Read `plain/` first.

`losses`, `penalties` and `terms` hold the mathematics, `model` is the form that every problem
takes, and `convex` chooses among the methods. Throughout, W is transposed: it has a row for each
task (and class) and a column for each feature.
"""
