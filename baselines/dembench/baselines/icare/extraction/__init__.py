"""The paper's video and audio features, from precomputed files or from raw recordings."""
