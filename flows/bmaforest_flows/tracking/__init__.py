"""All that touches MLflow: the store, runs, the logged model and the registry."""
