"""The session: the threads that step and compile, the recent past, and recovery from a blow-up."""
