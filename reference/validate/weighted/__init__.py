"""Judge what only wMTL has: its stage 2, and its probabilities."""
