"""What a column, a label and a row are, whether they come from a file, a frame or a cluster."""
