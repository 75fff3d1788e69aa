"""What the commands do, for Python: train or validate, and the run that either returns."""
