"""The tests of the bridges need the frameworks of requirements/hosts.txt: `./dev test hosts`."""

import os

# JAX reads these as it loads.
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
os.environ["JAX_ENABLE_X64"] = "1"
