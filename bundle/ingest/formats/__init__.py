"""Readers for other tools' bundles. Each module knows which data is at which path in one tool's layout."""
