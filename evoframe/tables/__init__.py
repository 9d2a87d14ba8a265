"""Reads a user's file, and turns its columns into numbers."""
