"""What a user asks for. The two halves of mettle meet here and nowhere below."""
