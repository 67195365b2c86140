"""Ten separate fits by evalspec, each on nine tenths of a table that is read once."""

import sys

import numpy as np
from pyarrow.csv import read_csv

import evalspec

table = read_csv(sys.argv[2])
for fold in range(10):
    evalspec.run(sys.argv[1], table=table.filter(np.arange(len(table)) % 10 != fold))
