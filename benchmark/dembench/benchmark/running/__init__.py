"""Running a model on a release."""
