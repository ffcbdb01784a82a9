"""Commands that build the files in resources/. Not part of the installed package."""
