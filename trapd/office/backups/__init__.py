"""Backups of the whole office, and how it is restored."""
