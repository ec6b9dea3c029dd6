"""Which rules of a file matter: bisection names a suspect, and fresh pairs confirm it."""
