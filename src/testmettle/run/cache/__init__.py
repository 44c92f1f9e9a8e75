"""What earlier runs learned, and which of it still holds."""
