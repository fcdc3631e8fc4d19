"""Streams from the files that cohorts come in. Each reader is an entry point in `dembench.readers`."""
