"""The test frameworks, through their public interfaces. These run in a test process."""
