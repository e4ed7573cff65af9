"""What a fitted model has learnt: its strongest features, its rank, and how its tasks relate."""
