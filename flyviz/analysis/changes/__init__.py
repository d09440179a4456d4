"""Comparing two builds: what each holds, how their parts pair up, and how a pair differs."""
