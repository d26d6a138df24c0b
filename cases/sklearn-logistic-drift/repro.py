import numpy as np
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

features, kinds = load_wine(return_X_y=True)
features = scale(features)
model = LogisticRegression().fit(features, kinds)

print("iterations:", model.n_iter_[0])
print("first wine:", model.predict_proba(features[:1])[0].round(6))
np.save("coefficients.npy", model.coef_.round(8))
