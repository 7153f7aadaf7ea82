"""The cycle's steps: capture, count, sweep and baseline."""
