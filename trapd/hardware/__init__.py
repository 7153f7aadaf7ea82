"""Cameras, pins, the battery, the clock and sleep."""
