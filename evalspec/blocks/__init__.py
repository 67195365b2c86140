"""Collections of blocks, held in memory, on disk or on a Dask cluster."""
