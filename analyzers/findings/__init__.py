"""Turns faults into findings: their text, evidence and remedies."""
