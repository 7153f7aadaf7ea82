"""The commands that give counts, exports and forecasts, on a trap or in an office."""
