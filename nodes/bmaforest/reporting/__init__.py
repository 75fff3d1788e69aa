"""The validation report, and the files that record a run."""
