import sys

from bmaforest_flows.cli import main

if __name__ == "__main__":
    sys.exit(main())
