"""The subscriber's side: following a fleet, and keeping its readings."""
