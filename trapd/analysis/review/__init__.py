"""What a review means, and what it says of the model."""
