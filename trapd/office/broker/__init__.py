"""The broker that an office runs itself, and who may log in to it."""
