"""The claims that run floating-point, cvxpy and array code, at fixed sizes."""
