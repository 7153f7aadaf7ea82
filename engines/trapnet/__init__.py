"""Trains, exports and scores the models that trapd runs."""
