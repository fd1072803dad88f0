"""One command language, behind both `%tfprof` and the `tfprof` program."""
