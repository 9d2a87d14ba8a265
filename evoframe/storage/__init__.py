"""Files that are written whole and read safely, and what identifies their contents."""
