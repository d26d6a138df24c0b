"""Keeping each matplotlib figure that the script shows, since there is no screen to show it on."""

import os

from _repro_probe import imports, journal

FOLDER = journal.FOLDER + "/figures"
kept = []  # a figure stays open after `show`, so the next one meets it again


def keep(figure, *_, **__):
    import io

    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    if (id(figure), picture.getvalue()) not in kept:
        kept.append((id(figure), picture.getvalue()))
        os.makedirs(FOLDER, exist_ok=True)
        with open("%s/figure-%d.png" % (FOLDER, len(os.listdir(FOLDER)) + 1), "wb") as file:
            file.write(picture.getvalue())


@imports.after_import("matplotlib.pyplot")
def watch(pyplot):
    def keep_all(*_, **__):
        # `pyplot.figure(number)` would change which figure is the current one.
        managers = pyplot._pylab_helpers.Gcf.get_all_fig_managers()
        for manager in sorted(managers, key=lambda manager: manager.num):
            keep(manager.canvas.figure)

    imports.call_first(pyplot, "show", keep_all)
    imports.call_first(pyplot.Figure, "show", keep)
