"""The field page."""
