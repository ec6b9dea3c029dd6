"""The questions that doclift can answer, each built on the runner."""
