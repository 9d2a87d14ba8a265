"""An evaluator fills a batch with results: in this process, on workers, or from what the user tells it."""
