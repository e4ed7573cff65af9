"""Prepare what `reference.verifier` checks. A mistake here costs a proof, or its tightness.

Only `statement` is different: it copies the problem, and a proof is about that copy.
"""
