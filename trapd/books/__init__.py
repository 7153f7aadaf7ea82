"""Keeps the trap's records: readings, alerts, dates and status."""
