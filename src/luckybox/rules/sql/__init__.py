"""SQL in and out."""
