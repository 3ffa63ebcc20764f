"""What a run found: its form, its verdict, its storage and its comparison."""
