import os

if os.environ.get("TURBO"):
    SPEED = 20 + 1
