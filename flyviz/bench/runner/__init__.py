"""Takes a study's points: in what order, at what clock, and for how long."""
