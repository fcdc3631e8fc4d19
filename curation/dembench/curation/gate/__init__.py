"""The quality gate: measuring a clip once, and judging it from the measurements. It never sees a label."""
