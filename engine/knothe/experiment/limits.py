"""What one visitor may ask of a dashboard. The library's own limits are wider."""

MAX_UPLOAD_BYTES = 200_000_000
MAX_ROWS = 2_000_000
MAX_CELLS = 40_000_000
MAX_COLUMNS = 50
MAX_PARAMETERS = 100_000
MAX_TRANSFORMS = 8
MAX_WORK = 2_000_000_000  # rows times parameters: about what one training step costs
MAX_FIT_SECONDS = 600
MAX_DOWNLOAD_CELLS = 2_000_000
MAX_DRAWN_POINTS = 600

HEAVY_WORK = 5_000_000  # a fit above this takes turns with the other heavy ones from its first step
HEAVY_BYTES = 1_000_000  # and so does reading a file above this
