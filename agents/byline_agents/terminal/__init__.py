"""What people see: progress and logs on stderr, results on stdout."""
