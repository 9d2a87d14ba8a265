"""These modules are what a plugin sees: contracts, the registry, populations, and the guards around its parts."""
