"""Carries out what an office asks."""
