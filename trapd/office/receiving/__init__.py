"""Takes what traps publish from the broker into the store."""
