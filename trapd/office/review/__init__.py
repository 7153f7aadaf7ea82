"""Review from the desk: the pictures that traps send, the queue, and corrections."""
