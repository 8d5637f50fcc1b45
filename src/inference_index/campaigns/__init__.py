"""Campaigns: a planned matrix of points, set against what came back."""
