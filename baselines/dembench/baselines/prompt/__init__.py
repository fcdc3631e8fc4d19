"""The three systems of the PROMPT paper. See docs/prompt.md."""
