"""`repro bisect`: finding where along one axis the verdict changes."""
