"""Pods and workloads that do not start, keep crashing or never finish."""
