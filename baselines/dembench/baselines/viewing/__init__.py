"""The analysis page: a video with its mesh, traces, stability map and score. See docs/view.md."""
