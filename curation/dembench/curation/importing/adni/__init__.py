"""ADNI: scans as the archive delivers them, labelled by its clinical tables."""
