"""The one training loop, and the base of every deep model. It needs torch. See docs/training.md."""
