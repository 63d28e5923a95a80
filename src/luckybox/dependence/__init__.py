"""Signs that rows are not independent."""
