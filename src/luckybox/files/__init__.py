"""Files in. DuckDB reads them; what it leaves open is settled here, once, or put to the user."""
