"""The one place that turns readings into rates, flights, forecasts and visits that are due."""
