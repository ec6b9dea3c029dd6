"""Which lessons a team has recorded, and whether they reach an agent."""
