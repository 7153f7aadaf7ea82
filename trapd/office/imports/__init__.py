"""What the office makes of imported counts. `office/sheets` brings them in."""
