"""Pictures of LDS: its addresses against time, and the lanes that meet in each bank."""

from collections.abc import Iterator, Sequence
from html import escape
from string import ascii_uppercase

from flyviz.analysis.lds.buffers import Moment, Use, Window, issue_of, retirement_of
from flyviz.analysis.lds.results import BankUse, Race, Side
from flyviz.analysis.report import LdsAccess, Report
from flyviz.findings import counted, lines_in_words
from flyviz.views import look
from flyviz.views.drawing import INK, PAPER, Drawing, svg_box, svg_text

_WIDTH, _LEFT, _TOP, _BOTTOM = 850, 132, 34, 26
_LEAST_ROW, _SHARED_HEIGHT, _ROW_GAP = 13, 96, 3
_BUFFER_COLOURS = (look.BLUE, look.ORANGE, look.GREEN, look.PINK, look.SKY, look.YELLOW, look.GREY)
_ALARM = "#e0442e"
_TURNS_DRAWN, _CELL_HEIGHT = 8, 15


class _Axes:
    """Each epoch is as wide as the next, and each buffer tall enough to see."""

    def __init__(self, window: Window) -> None:
        self.window, self.epoch_width = window, (_WIDTH - _LEFT - 8) / len(window.epochs)
        total = sum(map(len, window.buffers))
        self.heights = [_LEAST_ROW + _SHARED_HEIGHT * len(buffer) / total for buffer in window.buffers]
        self.tops = [_TOP + sum(self.heights[:number]) + _ROW_GAP * number for number in range(len(self.heights))]
        self.bottom = self.tops[-1] + self.heights[-1]

    def x(self, moment: Moment) -> float:
        epochs = min(max(moment.epoch + moment.fraction - self.window.epochs.start, 0), len(self.window.epochs))
        return round(_LEFT + epochs * self.epoch_width, 1)

    def y(self, address: int, is_an_end: bool = False) -> float:
        for buffer, top, height in zip(self.window.buffers, self.tops, self.heights, strict=True):
            if address < buffer.stop + is_an_end:
                return round(top + height * max(address - buffer.start, 0) / len(buffer), 1)
        return self.bottom


def _colour(buffer: int) -> str:
    return _BUFFER_COLOURS[buffer % len(_BUFFER_COLOURS)]


def _buffer_rows(axes: _Axes) -> Iterator[str]:
    for number, buffer in enumerate(axes.window.buffers):
        top, height = round(axes.tops[number], 1), round(axes.heights[number], 1)
        yield svg_box(_LEFT, top, _WIDTH - _LEFT - 8, height, _colour(number), 0.05, 'stroke-opacity="0"')
        yield svg_box(_LEFT - 6, top, 3, height, _colour(number), 1)
        label = f"{ascii_uppercase[number]} {buffer.start:05x}–{buffer.stop - 1:05x}"
        yield svg_text(_LEFT - 12, top + height / 2 + 4, label, 'text-anchor="end"')


def _use_box(axes: _Axes, use: Use, lines: Sequence[int]) -> str:
    left, top = axes.x(use.start), axes.y(use.addresses.start)
    width, height = max(axes.x(use.end) - left, 3), max(axes.y(use.addresses.stop, is_an_end=True) - top, 3)
    what = "fill" if use.writes else "use"
    box = svg_box(left, top, width, height, _colour(use.buffer), 0.7 if use.writes else 0.1, 'stroke-width="1.2"')
    if not use.writes:  # so that it shows over a fill
        box = svg_box(left, top, width, height, "none", 0.75, f'style="fill:{PAPER}"') + box
    label = svg_text(left + 3, top + height - 3, what, 'font-size="9"') if width > 30 and height > 10 else ""
    retired = "" if use.is_retired else ", never retired"
    title = f"{what}: {lines_in_words(lines[place] for place in use.places)}{retired}"
    return f"<g {look.action('line', line=lines[use.places[0]])}><title>{escape(title)}</title>{box}{label}</g>"


def _barrier_lines(axes: _Axes, lines: Sequence[int]) -> Iterator[str]:
    yield svg_text(_LEFT - 12, _TOP - 8, "barrier on line", 'text-anchor="end" opacity=".7"')
    for epoch, place in zip(axes.window.epochs, axes.window.barriers, strict=False):
        x = axes.x(Moment(epoch, 1))
        yield f'<path d="M{x} {_TOP - 5}V{axes.bottom + 3:.0f}" style="stroke:{INK}" stroke-width="1.2" opacity=".75"/>'
        anchor = "end" if epoch == axes.window.epochs[-1] else "middle"
        yield svg_text(x, _TOP - 8, lines[place], f'text-anchor="{anchor}" font-size="10"')


def _race_marks(axes: _Axes, race: Race) -> Iterator[str]:
    """The two accesses, each from its issue to its retirement, over the bytes that they share."""
    top = axes.y(race.bytes[0][0])
    height = max(axes.y(race.bytes[-1][1] + 1, is_an_end=True) - top, 7)

    def span(side: Side) -> tuple[float, float]:
        left = axes.x(issue_of(side.lifetime))
        return left, max(axes.x(retirement_of(side.lifetime)) - left, 5)

    for side in (race.earlier, race.later):
        left, width = span(side)
        yield svg_box(left, top, width, height, _ALARM, 0.3, 'stroke-width="2"')
    x = span(race.later)[0]
    yield f'<path d="M{x} {top}V15" stroke="{_ALARM}" stroke-width="1.5" stroke-dasharray="3 2"/>'
    words = (
        f"✖ line {race.later.line}'s {race.later.action} (wave {race.later.wave}) meets "
        f"line {race.earlier.line}'s {race.earlier.action} (wave {race.earlier.wave})"
    )
    half = 3.4 * len(words)
    centre = round(min(max(x, half), _WIDTH - half))
    yield svg_text(centre, 11, words, f'text-anchor="middle" font-weight="bold" fill="{_ALARM}"')


def _over_time(window: Window, lines: Sequence[int], race: Race | None) -> Drawing:
    axes = _Axes(window)
    fills_first = sorted(window.uses, key=lambda use: not use.writes)
    parts = [*_buffer_rows(axes), *(_use_box(axes, use, lines) for use in fills_first), *_barrier_lines(axes, lines)]
    if race and race.bytes:
        parts += _race_marks(axes, race)
    key = "time →   A box runs from issue to retirement: solid for a fill, hollow for a use."
    parts.append(svg_text(_LEFT, round(axes.bottom + 18), key, 'opacity=".7" xml:space="preserve"'))
    return Drawing(_WIDTH, round(axes.bottom + _BOTTOM), "".join(parts), "LDS addresses against time")


def over_time(report: Report, line: int) -> str:
    """Round the race at a line, or else round that line in the kernel's run; '' where no address is known."""
    race = report.race_at(line)
    window = report.lds_window(line)
    return _over_time(window, report.listing.lines, race).svg() if window and window.buffers else ""


def _turns(use: BankUse) -> dict[int, list[list[int]]]:
    """By bank, the lanes that are served in each turn."""
    by_word: dict[int, dict[object, list[int]]] = {}
    for lane, words in zip(use.lanes, use.words, strict=True):
        for word in words:
            by_word.setdefault(word % use.banks, {}).setdefault(word if use.broadcasts else lane, []).append(lane)
    return {bank: list(turns.values()) for bank, turns in by_word.items()}


def in_banks(use: BankUse) -> Drawing:
    left, top, width = 56, 18, (_WIDTH - 60) / use.banks
    small = f'text-anchor="middle" font-size="{10 if use.banks <= 32 else 8}"'
    rows = min(use.ways, _TURNS_DRAWN)
    parts = [svg_text(0, 12, "bank", 'opacity=".7"')]
    parts += (svg_text(0, top + _CELL_HEIGHT * turn + 11, f"turn {turn + 1}", 'opacity=".7"') for turn in range(rows))
    turns = _turns(use)
    for bank in range(use.banks):
        x, served = round(left + bank * width, 1), turns.get(bank, [])
        parts.append(svg_text(x + width / 2, 12, bank, f'{small} opacity=".7"'))
        parts.append(
            svg_box(x, top, round(width - 1, 1), _CELL_HEIGHT * rows - 1, look.GREY, 0.06, 'stroke-opacity="0"')
        )
        for turn, lanes in enumerate(served[:rows]):
            y, colour = top + _CELL_HEIGHT * turn, look.RED if turn else look.GREEN
            box = svg_box(x, y, round(width - 1, 1), _CELL_HEIGHT - 1, colour, 0.25, 'stroke-opacity=".4"')
            label = svg_text(x + width / 2, y + 11, f"{lanes[0]}+" if len(lanes) > 1 else lanes[0], small)
            parts.append(f"<g><title>lanes {', '.join(map(str, lanes))}</title>{box}{label}</g>")
    more = f" {counted(use.ways - rows, 'more turns')} not drawn." if use.ways > rows else ""
    key = f"Each cell names a lane of wave {use.wave}. These {len(use.lanes)} lanes are served together.{more}"
    parts.append(svg_text(left, top + _CELL_HEIGHT * rows + 13, key, 'opacity=".7"'))
    return Drawing(_WIDTH, top + _CELL_HEIGHT * rows + 19, "".join(parts), "The lanes that meet in each bank")


def conflicts_in_words(access: LdsAccess) -> str:
    if access.conflicts is None:
        return "bank conflicts unknown"
    return f"{access.conflicts}-way bank conflict" if access.conflicts > 1 else "no bank conflict"


def at_access(report: Report, access: LdsAccess) -> str:
    use = report.bank_use(access) if (access.conflicts or 1) > 1 else None
    return in_banks(use).svg() if use else f'<p class="fv-dim">{conflicts_in_words(access).capitalize()}.</p>'
