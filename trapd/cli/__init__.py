"""trapctl and trapd. A command imports what it needs when it runs, which keeps start-up quick."""
