"""What every part needs: errors, checks on arguments, memory limits and whole files."""
