"""Inner splits that keep related rows together and respect time."""
