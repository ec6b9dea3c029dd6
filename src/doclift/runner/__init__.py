"""Planning trials and running them, under a budget, so that nothing paid for is lost."""
