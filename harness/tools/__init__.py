"""Orchy plugins: thin adapters over the use cases."""
