"""Where work runs: on threads, on processes, or on a Dask cluster."""
