"""What `init` writes: CI jobs for the project at hand, from the templates that the manual's examples come from too."""
