"""How well the models and migrations of real applications are read, and their members checked."""
