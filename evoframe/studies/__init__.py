"""Many runs, kept in one file, and the report on them."""
