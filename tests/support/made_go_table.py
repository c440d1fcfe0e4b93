"""Small ELF files with a Go table of each format, as seeds: a real one is too large to mutate."""

import struct

BASE, TEXT, TABLE, MODULE, INLINED = 0x10000, 0x10100, 0x10200, 0x10400, 0x10600
MAGICS = {2: 0xfffffffb, 16: 0xfffffffa, 18: 0xfffffff0, 20: 0xfffffff1}
NAMES = b"\0main.f\0main.g\0runtime.goexit\0"
FILES = b"\0a.go\0"
# At 1, the values 0 and 8 for 16 and 112 bytes. At 6, the values -1 and 0 likewise.
PC_VALUES = bytes([0, 2, 16, 16, 112, 0, 0, 16, 2, 112, 0])


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def table(version):
    """main.f, with main.g inlined, and runtime.goexit."""
    names, units, files, values, index = 0x50, 0x70, 0x80, 0x90, 0xa0
    is_oldest, is_short = version == 2, version >= 18
    field, start = ("I", 0) if is_short else ("Q", TEXT)
    name_base, value_base, first = (names, values, index) if is_oldest else (0, 0, 0x30)
    functions = b""
    for entry, name in (start, 1), (start + 128, 15):
        function = struct.pack(f"<{field}8I", entry, name_base + name, 0, 0, value_base + 1,
                               value_base + 6, value_base + 1, 3, 0)
        function += bytes(7 if version == 20 else 3)
        function += struct.pack("<B7i", 4, 0, 0, 6, -1, -1, -1, 0)
        functions += function.ljust(0x60, b"\0")
    rows = struct.pack(f"<5{field}I", start, first, start + 128, first + 0x60, start + 256, units)
    header = struct.pack("<IHBBQ", MAGICS[version], 0, 1, 8, 2)
    header += rows if is_oldest else words(1, *[0] * is_short, names, units, files, values, index)
    parts = {0: header, names: NAMES, units: struct.pack("<I", files * is_oldest + 1),
             files: FILES, values: PC_VALUES,
             index: functions if is_oldest else rows.ljust(first, b"\0") + functions}
    return lay_out(parts)


def lay_out(parts):
    whole = b""
    for offset, part in parts.items():
        whole = whole.ljust(offset, b"\0") + part
    return whole


def elf_file(version):
    headers = struct.pack("<4s3B9xHHIQQQI6H", b"\x7fELF", 2, 1, 1, 2, 62, 1, TEXT, 64, 0, 0,
                          64, 56, 2, 0, 0, 0)
    headers += struct.pack("<II6Q", 1, 5, 0, BASE, BASE, 0x620, 0x620, 4096)
    headers += struct.pack("<II6Q", 4, 4, 176, BASE + 176, BASE + 176, 16, 16, 4)
    headers += struct.pack("<III4s", 4, 0, 4, b"Go")
    module = words(TABLE, TABLE + 0x50, *[0] * 20, TEXT, *[0] * 15, INLINED, 0, INLINED)
    return lay_out({0: headers, TABLE - BASE: table(version), MODULE - BASE: module,
                    INLINED - BASE: struct.pack("<8I", 0, 8, 4, 8, 4, 0, 0, 0)})
