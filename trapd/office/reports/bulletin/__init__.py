"""The week on one or two printable pages."""
