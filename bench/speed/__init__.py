"""The speed benchmark. Each row checks that the answers agree, and gives one or more Markdown tables."""
