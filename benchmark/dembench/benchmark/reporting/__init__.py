"""Results as JSON, pages, Markdown and LaTeX."""
