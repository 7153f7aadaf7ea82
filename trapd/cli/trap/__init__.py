"""The commands that run, service and teach a trap."""
