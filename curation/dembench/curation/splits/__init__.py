"""Splits of whole groups: balanced, independent of row order, and stable from version to version."""
