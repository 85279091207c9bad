"""The schedule that fits any nest of loops: vectors along one loop, and threads along the outer ones."""
