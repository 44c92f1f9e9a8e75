"""What a test process finds out about the state that importing the project and its tests has left."""
