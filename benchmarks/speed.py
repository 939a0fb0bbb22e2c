"""All the timings, in one run: python benchmarks/speed.py [peers] [sizes] [batch]

`peers` needs the dependency group of that name; CmdStan and R's BayesFactor are used if installed.
So is gbstats, which needs `pip install --no-deps`. `headline` runs six rows of `peers`, and `bulk`
the four of those that need no PyMC.
"""

import sys
from importlib import import_module

if __name__ == "__main__":
    for section in sys.argv[1:] or ("peers", "sizes", "batch"):
        import_module(f"speed_{section}").main()
