import pandas as pd

ROWS = 1500
prices = pd.Series(range(ROWS), index=["shop"] * ROWS, dtype=float)
print(prices.nsmallest(3))
