"""What is stored in the table. Records are immutable, and do no input or output."""
