"""A trap's readings as nights, weeks and a chart."""
