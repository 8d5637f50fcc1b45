"""The static site: pages, charts, the static API and exports."""
