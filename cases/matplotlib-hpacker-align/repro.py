import matplotlib.pyplot as plt
from matplotlib.offsetbox import AnchoredOffsetbox, DrawingArea, HPacker
from matplotlib.patches import Rectangle


def bar(height):
    area = DrawingArea(30, height)
    area.add_artist(Rectangle((0, 0), 30, height))
    return area


figure = plt.figure(figsize=(3, 2))
bars = HPacker(children=[bar(30), bar(60), bar(100)], align="bottom", pad=0, sep=10)
figure.add_artist(AnchoredOffsetbox("center", child=bars, bbox_to_anchor=figure.bbox))
plt.show()
