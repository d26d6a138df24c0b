#!/bin/bash
# Runs a command in a Debian tree that has that release's Wine, bubblewrap and Python. Needs root.
#
#   bash scripts/in-debian.sh trixie COMMAND...      # Debian 13, Wine 10
#   bash scripts/in-debian.sh bookworm COMMAND...    # Debian 12, Wine 8
#
# The host needs debootstrap and bubblewrap. The tree is made once, under REPRO_DEBIAN_TREES.
# The command sees the current folder and /tmp.
set -euo pipefail
release=${1:?name a Debian release, such as trixie}
shift
tree=${REPRO_DEBIAN_TREES:-/var/cache/repro-harness-debian}/$release

# Not chroot: Linux refuses a new user namespace inside one, and the harness's sandbox needs that.
enter() {
  local shared=()
  for path in /etc/resolv.conf /etc/hosts /etc/pip.conf "$HOME/.config/pip" "$HOME/.config/uv"; do
    shared+=(--ro-bind-try "$path" "$path")
  done
  bwrap --bind "$tree" / --dev-bind /dev /dev --bind /proc /proc --bind /sys /sys --bind /tmp /tmp \
    --bind "$PWD" "$PWD" --chdir "$PWD" "${shared[@]}" \
    --setenv PATH /usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    --unsetenv TMPDIR --unsetenv VIRTUAL_ENV --unsetenv REPRO_WINE --die-with-parent "$@"
}

if [ ! -e "$tree.ready" ]; then
  rm -rf --one-file-system "$tree"
  mkdir -p "$tree"
  debootstrap --variant=minbase "$release" "$tree" >/dev/null
  enter env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends \
    bubblewrap ca-certificates git locales openssl python3-venv tzdata wine wine64 >/dev/null
  touch "$tree.ready"
fi

# The host's certificates, since its package index may be signed by an authority of its own.
enter --ro-bind /etc/ssl/certs /etc/ssl/certs "$@"
