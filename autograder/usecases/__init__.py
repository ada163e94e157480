"""What an instructor can ask for, as functions that print nothing. Commands and web pages call them."""
