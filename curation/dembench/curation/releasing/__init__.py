"""A finished release: its documents, and verifying, comparing, withdrawing from and publishing it."""
