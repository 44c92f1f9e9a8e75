"""A test process: it imports the project, runs tests as its worker asks, and reports what they did."""
