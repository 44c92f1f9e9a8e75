"""Records a pytest run in the flake history."""
