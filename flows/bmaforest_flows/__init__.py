"""Prefect flows, MLflow tracking, servers and the command line."""
