"""The one reader and writer of users' files: rules, configs and game records."""

from rummy_env._support.files.names import (
    check_keys,
    expand_path,
    find_config,
    nearest,
    preset_names,
    preset_path,
    shell_quote,
)
from rummy_env._support.files.reading import (
    MAX_CONFIG_BYTES,
    MAX_FILE_BYTES,
    MAX_NESTING,
    decode,
    parse_json,
    read_text,
    read_toml,
)
from rummy_env._support.files.writing import check_writable, write_atomic

__all__ = [
    "MAX_CONFIG_BYTES",
    "MAX_FILE_BYTES",
    "MAX_NESTING",
    "check_keys",
    "check_writable",
    "decode",
    "expand_path",
    "find_config",
    "nearest",
    "parse_json",
    "preset_names",
    "preset_path",
    "read_text",
    "read_toml",
    "shell_quote",
    "write_atomic",
]
