"""An incumbent holds a task's best so far. Each kind of best has a class."""
