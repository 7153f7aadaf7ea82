"""Labelled photos, and the training pictures made from them."""
