"""A technician's visit, and the lure log."""
