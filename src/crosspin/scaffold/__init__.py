"""What `crosspin init` adds to another project."""
