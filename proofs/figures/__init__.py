"""The figures of docs/derivations/, which `python -m proofs.figures` draws.

Each module has `compute`, which gets the numbers from the shipped functions, and `draw`, which
only draws them. A figure's caption and alt text are in the lesson that shows it.
"""
