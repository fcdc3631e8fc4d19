"""`preprocess`: from a scanner's files to volumes on the OViTAD paper's grids. See docs/mri.md."""
