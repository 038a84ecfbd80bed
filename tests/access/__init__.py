"""What a limited token may see and do."""
