"""Feed-forward networks: their shape, their predictions, and the task of fitting them."""
