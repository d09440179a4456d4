"""A shader clock that idles until the whole GPU is busy, and falls back while the host is."""

IDLE_MHZ = 739  # an MI300X's first reading, in gpu-benches' gpu-latency/mi300x.txt


class Clock:
    def __init__(self, settings):
        self._settings = settings
        self._heat = self._launches = self.study_launches = 0

    def rest(self):
        self._heat = 0

    def mhz_of_launch(self, fills_gpu):
        settings = self._settings
        top = settings.planted["MHz"] * (1 + settings.drift) ** self.study_launches
        if self._launches % 2:
            top *= 1 - settings.wobble
        risen = min(self._heat / settings.ramp, 1) if settings.ramp else 1
        self._launches += 1
        if fills_gpu:
            self._heat += 1
        return IDLE_MHZ + risen * (top - IDLE_MHZ)
