"""From each kind of file to a Listing. `source.py` tells the kinds apart."""
