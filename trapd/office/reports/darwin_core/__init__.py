"""Readings as a Darwin Core Archive of sampling events, as GBIF takes it."""
