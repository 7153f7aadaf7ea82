"""Tells people of alerts and overdue traps, by e-mail and webhook. It needs the extra `office`."""
