"""A board on GitHub: its workflows, its pull requests and its launch."""
