"""Makes a job of any size and rank count from recordings of smaller runs."""
