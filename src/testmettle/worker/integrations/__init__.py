"""What some libraries need so that trials can share a machine and give repeatable results."""
