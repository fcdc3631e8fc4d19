"""Predicting whether an activation was liked, after Steinert et al. (2022). See docs/icare.md."""
