"""Sizes pass by pass, pipelines side by side, and the reports that show them."""
