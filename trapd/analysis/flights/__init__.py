"""When catches show a flight, a peak or a surge."""
