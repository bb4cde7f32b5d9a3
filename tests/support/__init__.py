"""What the tests share: systems, and answers from outside the package."""
