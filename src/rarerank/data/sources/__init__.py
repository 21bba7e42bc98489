"""Labelled rows in parts: from memory, files, polars LazyFrames and Dask."""
