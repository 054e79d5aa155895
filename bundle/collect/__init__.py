"""Collects a bundle from a live cluster, through its API and through a shell on each node."""
