"""Where a figure's text falls, as matplotlib's renderer finds it."""

from itertools import combinations
from unittest.mock import patch

from matplotlib.text import Text


def drawn_texts(figure):
    """Each piece of text that is really drawn, with its box in pixels."""
    boxes, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            boxes[text] = text.get_window_extent(renderer)

    with patch.object(Text, "draw", record):
        figure.draw_without_rendering()
    return [(text.get_text(), box) for text, box in boxes.items()]


def legend_of(figure):
    return [" ".join(text.get_text().split()) for legend in figure.legends for text in legend.get_texts()]


def faults_of(figure):
    texts, page = drawn_texts(figure), figure.bbox.padded(0.5)
    faults = [f"cut: {words}" for words, box in texts if not (page.contains(*box.min) and page.contains(*box.max))]
    for (words, box), (other_words, other) in combinations([(words, box.extents) for words, box in texts], 2):
        if max(box[0], other[0]) < min(box[2], other[2]) and max(box[1], other[1]) < min(box[3], other[3]):
            faults.append(f"overlap: {words} | {other_words}")
    for names in (legend_of(figure), *([tick.get_text() for tick in axes.get_yticklabels()] for axes in figure.axes)):
        if len(set(names)) < len(names):
            faults.append(f"alike: {names}")
    return faults + [f"squeezed: {axes.bbox.size}" for axes in figure.axes if min(axes.bbox.size) < 0.25 * figure.dpi]
