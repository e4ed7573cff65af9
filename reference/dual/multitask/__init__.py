"""The pieces of the dual route for multi-task and weighted multi-task learning.

Throughout, W is transposed: it has a row for each task (and class) and a column for each feature.
"""
