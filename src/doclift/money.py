"""Comparing amounts of money."""

ROUNDING_USD = 1e-9  # sums of prices that differ by less are equal
