"""From a photo to moths."""
