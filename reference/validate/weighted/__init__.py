"""Judge what only wMTL has: its gates and stages, and its probabilities."""
