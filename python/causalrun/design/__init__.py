"""What a study asks: its items, the factors that vary them, and the text around them."""
