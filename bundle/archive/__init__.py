"""Reads and writes the kubecase bundle format, which docs/bundle-format.md describes."""
