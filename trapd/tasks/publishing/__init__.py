"""What a trap tells beside its catches: alerts, status and pictures."""
