"""A worker's copy of the project, and the guard and limits around the processes that run in it."""
