"""These modules run what a plan lacks, and store each run."""
