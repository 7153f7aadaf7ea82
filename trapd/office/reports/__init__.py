"""What leaves the office for people: the bulletin, open data and messages."""
