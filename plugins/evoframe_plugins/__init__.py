"""These are the built-in parts. They load by entry point and use only documented names, as any plugin does."""
