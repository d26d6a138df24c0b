"""Windows cells on Linux: real Windows CPython under Wine. All that knows Wine is here."""
