"""The four ways to run a trial. They live in the worker, and drive its test processes."""
