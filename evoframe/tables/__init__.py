"""Reading a user's file, and turning its columns into numbers."""
