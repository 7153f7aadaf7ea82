"""From a photo's finds and their corrections to a reading's counts and bounds."""
