"""What each study sweeps and times, and the sweeps and sequences that users type."""
