"""Menu and toolbar commands, and their controllers."""
