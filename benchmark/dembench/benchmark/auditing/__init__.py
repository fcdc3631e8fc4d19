"""Whether a release can be solved without looking at the person."""
