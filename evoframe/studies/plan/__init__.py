"""A plan says what a study is to run."""
