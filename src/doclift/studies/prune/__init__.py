"""A verdict for each rule of an instruction file (docs/pruning.md)."""
