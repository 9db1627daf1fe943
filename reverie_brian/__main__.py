import sys

from reverie_brian.cli import main

if __name__ == "__main__":
    sys.exit(main())
