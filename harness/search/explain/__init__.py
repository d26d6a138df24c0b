"""`repro explain`: finding which axes a failure depends on."""
