"""Work that leaves files as it goes, and can be stopped and resumed."""
