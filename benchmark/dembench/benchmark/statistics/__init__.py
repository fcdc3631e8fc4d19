"""Metrics, intervals and tests, all of which count people and not clips."""
