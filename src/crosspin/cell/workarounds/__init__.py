"""Each module is run by a probe and shown to users as code to paste, so it imports nothing of crosspin."""
