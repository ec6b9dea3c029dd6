"""Simulated worlds for benchmarks/decisions.py. No model runs: every outcome is a seeded coin."""
