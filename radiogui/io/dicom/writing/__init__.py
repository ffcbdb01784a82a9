"""Write SEG, SR and encapsulated PDF objects."""
