"""A small local model, and an example experiment to run on it."""
