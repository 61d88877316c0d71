"""`python -m fairseq_blimo` is `blimo`."""

from fairseq_blimo.cli import main

if __name__ == "__main__":
    main()
