"""Scoring entries, and saying how far their order can be trusted."""
