"""Running submitted models where they can see no label."""
