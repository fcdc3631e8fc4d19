"""The tables and figures of `paper icare`."""
