"""The software of a solar-powered moth trap."""
