"""What an operator does to an application from outside its workers."""
