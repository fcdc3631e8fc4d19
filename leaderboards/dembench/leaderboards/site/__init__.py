"""The static site. It holds no result for any single person."""
