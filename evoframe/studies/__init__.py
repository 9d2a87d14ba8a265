"""A study makes many runs, keeps them in one file, and reports on them."""
