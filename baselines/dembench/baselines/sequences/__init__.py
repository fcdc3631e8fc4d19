"""Deep classifiers of the micro-dynamics signals. Every network takes (windows, steps, channels)."""
