"""Structure files of one state. Each format gives the text, and notes what it could not hold."""
