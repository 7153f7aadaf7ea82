"""What the office wants of each trap, signed, and what the trap answers."""
