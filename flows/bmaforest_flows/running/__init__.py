"""Running nodes as Prefect tasks: on threads or on Dask, and again after a kill."""
