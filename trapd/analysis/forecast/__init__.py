"""From a flight and the temperatures to the dates for scouting."""
