"""A log and its related tables in, the same rows with more columns out. It runs before any sampling."""
