"""What a plugin sees: contracts, the registry, populations, and the guards around its parts."""
