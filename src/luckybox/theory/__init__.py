"""Other models that carry a bound, and ways to compare bounds. The main job needs none of it."""
