"""Who is who: links between recordings, and the groups that they make."""
