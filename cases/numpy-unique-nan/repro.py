import numpy as np

readings = np.array([4.5, np.nan, 4.5, np.nan, np.nan])
print(repr(np.unique(readings)))
