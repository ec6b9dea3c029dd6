"""What users write: experiments and tasks."""
