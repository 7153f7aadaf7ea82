"""Pure arithmetic on looks, catches and time."""
