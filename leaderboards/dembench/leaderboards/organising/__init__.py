"""The organiser's side: making a board, and the labels that it keeps hidden."""
