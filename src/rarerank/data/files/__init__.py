"""Users' files: their cells read part by part, and written back."""
