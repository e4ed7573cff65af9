"""The penalties ℓ2,1 and ℓ1, under which whole features, or single weights, are exactly 0."""
