"""Explores a bundle by hand: grep, timeline, diff and the comparison of pods."""
