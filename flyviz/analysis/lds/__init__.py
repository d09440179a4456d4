"""What a workgroup's run shows of its use of LDS: races, bank conflicts, and how much stayed unknown."""
