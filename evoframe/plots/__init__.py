"""Pictures. They take plain data, and so import nothing that they draw."""
