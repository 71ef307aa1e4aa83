"""What one visitor may ask of a dashboard. The library's own limits are wider."""

MAX_UPLOAD_BYTES = 200_000_000
MAX_ROWS = 2_000_000
MAX_CELLS = 40_000_000
MAX_COLUMNS = 50
MAX_PARAMETERS = 100_000
MAX_CHAIN = 8  # transforms
MAX_WORK = 200_000_000_000  # multiplications in a training step, which cannot be cancelled halfway
MAX_FIT_SECONDS = 600
MAX_DOWNLOAD_CELLS = 2_000_000
MAX_DRAWN_POINTS = 600

# Above any of these, a job takes turns with the other heavy ones from its first step.
HEAVY_WORK = 1_000_000_000
HEAVY_CELLS = 300_000
HEAVY_BYTES = 1_000_000
