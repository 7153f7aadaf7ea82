"""Plain traps, and the counts and photos that scouts bring from them."""
