"""Running the engine on a Dask cluster: each task crawls one share of the hosts."""
