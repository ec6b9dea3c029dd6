"""Judges' labels: what they add up to, and how far a second judge or a person agrees."""
