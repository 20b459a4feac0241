"""`python -m jaxvos` is the command line."""

from jaxvos.cli.main import run

if __name__ == "__main__":
    run()
