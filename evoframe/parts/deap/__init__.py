"""These modules let DEAP's operators serve as parts."""
