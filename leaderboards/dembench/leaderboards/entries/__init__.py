"""Entries: a folder each, with predictions or a model. No score is ever stored in one."""
