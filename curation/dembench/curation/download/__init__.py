"""Downloading: links in, local video files and what their pages say out."""
