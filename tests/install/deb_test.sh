#!/usr/bin/env bash
# Installs the .deb with apt, runs the main job from it, and removes it. Also tries the .tar.gz.
# usage: deb_test.sh BUILD_FOLDER PACKAGE_FOLDER
packages=$(realpath "$2")
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

deb=("$packages"/stepscope_*.deb)
expect_output 'libsqlite3' dpkg-deb --field "${deb[0]}" Depends
if ((EUID == 0)) && ! dpkg-query --show stepscope &> /dev/null; then
  trap 'dpkg --purge stepscope > /dev/null; rm -rf "$work"' EXIT
  quietly apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=300 "${deb[0]}"
  # Container images tell dpkg to drop documents and man pages.
  quietly dpkg --install --path-include='/usr/share/*' "${deb[0]}"
  run_main_job /usr
else
  echo "Unpacking the .deb, since we are not root or stepscope is installed already." >&2
  dpkg-deb --extract "${deb[0]}" root
  run_main_job "$work/root/usr"
fi

tar -xf "$packages"/stepscope-*-linux-*.tar.gz
run_main_job "$work"/stepscope-*-linux-*
