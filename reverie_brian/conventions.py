"""Numbers on which every layer must agree."""

TIE = 1e-9  # spikes closer than this many seconds are simultaneous
