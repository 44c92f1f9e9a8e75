"""What tests can leave behind in a process: finding it, comparing it and putting it back."""
