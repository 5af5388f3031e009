"""The cluster: topics, publishing, fetching, and the copy of the catalog."""
