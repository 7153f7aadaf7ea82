"""Corrections, recounts and checks of the accuracy."""
