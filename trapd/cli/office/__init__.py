"""The commands that work on an office's store."""
