"""These modules write files whole, read them safely, and identify their contents."""
