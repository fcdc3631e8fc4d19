"""`import`: a folder as its owner has it, wrapped as a release. A loader reads one layout into a `Cohort`."""
