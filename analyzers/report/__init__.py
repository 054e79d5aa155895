"""Renders findings as reports: text, Markdown, HTML and JUnit."""
