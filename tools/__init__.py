"""Tools for developing numbagpt. They are not part of the installed package."""
