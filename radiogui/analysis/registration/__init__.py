"""Register images rigidly to each other, and affinely to the template."""
