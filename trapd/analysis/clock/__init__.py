"""The trap's time, its nights and its schedule."""
