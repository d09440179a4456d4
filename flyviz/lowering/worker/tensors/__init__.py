"""A torch whose tensors hold no data: the real one where it is installed, or else a stand-in."""
