#!/bin/bash
# Makes the image debian:11 available: pulled if a registry answers, else built with debootstrap (as root).
set -euo pipefail
image=debian:11
if docker image inspect "$image" >/dev/null 2>&1 || timeout 300 docker pull -q "$image" 2>/dev/null; then
  exit 0
fi
command -v debootstrap >/dev/null || { echo "cannot pull $image, and debootstrap is not installed" >&2; exit 1; }
tree=$(mktemp -d)
trap 'rm -rf --one-file-system "$tree"' EXIT
chmod 755 "$tree"
debootstrap --variant=minbase bullseye "$tree" >/dev/null
rm -f "$tree"/var/cache/apt/archives/*.deb
tar -C "$tree" -c . | docker import -c 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' - "$image"
