"""What two or more of the functions, or the command line, share."""
