"""Bounds on untrusted input, each far above real use. docs/running-a-registry.md lists them."""

MIB = 1 << 20

RECORD_BYTES = 8 * MIB
NESTING = 64
SWEEP_ROWS = 10_000
ID_BYTES = 200
NUMBER = 10**18  # fits a 64-bit column. A larger figure in a row is read as this, and doubted
# An asset blob, or a file under campaigns/, hardware/ or site/.
FILE_BYTES = 50 * MIB
# A benchmark's raw output, after gunzip.
IMPORT_BYTES = 256 * MIB
# What is left of it without per-token timings and generated text. Each line or value costs far more than its bytes.
IMPORT_LINES = 2_000_000
IMPORT_VALUES = 5_000_000
ARCHIVE_BYTES = 8192 * MIB
ARCHIVE_MEMBERS = 50_000
# The turns of loops and the calls of macros that a registry's own templates take for one page.
TEMPLATE_STEPS = 1_000_000
