#!/usr/bin/env bash
# Boots a Debian kernel with systemd under QEMU, and runs checks.js there against the built agent code.
# Touches no cgroup of this machine. The guest has no network and no disk.
# usage: scripts/cgroup-guest/run.sh [SCRATCH_FOLDER]
# Needs x86-64 Debian, with qemu-system-x86, systemd, dbus and cpio.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
project=$here/../..
if [ $# -gt 0 ]; then
  mkdir -p "$1"
  scratch=$(cd "$1" && pwd)
else
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
fi
root=$scratch/root

for program in qemu-system-x86_64 cpio systemctl dbus-daemon; do
  command -v $program >/dev/null || { echo "error: $program is missing; see the top of $0" >&2; exit 2; }
done
npm --prefix "$project" run --silent build

if [ ! -d "$scratch/kernel" ]; then
  package=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')
  (cd "$scratch" && apt-get download -qq "$package" && dpkg-deb --extract "$package"_*.deb kernel)
fi

# Copies a program to a path in the guest, with the libraries it loads.
install_program() {
  install -D "$1" "$root$2"
  for library in $(ldd "$1" | grep -o '/[^ ]*'); do [ -e "$root$library" ] || install -D "$library" "$root$library"; done
}

rm -rf "$root"
mkdir -p "$root"/{usr/bin,usr/lib,etc/systemd/system,ballast/dist,proc,sys,dev,run,tmp}
ln -s usr/bin "$root/bin"
ln -s usr/lib "$root/lib"
for program in sh cat dd env mkdir sleep getent fallocate mount prlimit setpriv setsid unshare \
  dbus-daemon systemctl systemd-run; do
  install_program "$(command -v $program)" /usr/bin/$program
done
install_program "$(node -p process.execPath)" /usr/bin/node
install_program /lib/systemd/systemd /usr/lib/systemd/systemd
[ ! -e /lib/systemd/systemd-executor ] || install_program /lib/systemd/systemd-executor /usr/lib/systemd/systemd-executor
ln -s usr/lib/systemd/systemd "$root/init"
chmod 1777 "$root/tmp"
printf 'root:x:0:0::/:/bin/sh\ntenant:x:1000:1000::/tmp:/bin/sh\n' >"$root/etc/passwd"
printf 'root:x:0:\ntenant:x:1000:\n' >"$root/etc/group"
echo 0123456789abcdef0123456789abcdef >"$root/etc/machine-id"
echo ID=debian >"$root/etc/os-release"
printf '[Unit]\nDefaultDependencies=no\n' >"$root/etc/systemd/system/sysinit.target"
# Only root can talk to systemd without a bus.
printf '[Socket]\nListenStream=/run/dbus/system_bus_socket\n' >"$root/etc/systemd/system/dbus.socket"
printf '[Service]\nExecStart=dbus-daemon --config-file=/ballast/bus.conf --address=systemd: --nofork\n' \
  >"$root/etc/systemd/system/dbus.service"
cp "$here"/*.service "$root/etc/systemd/system"
cp "$here"/*.js "$here/bus.conf" "$project/package.json" "$root/ballast"
cp -r "$project"/dist/{agent,memory,model} "$root/ballast/dist"
(cd "$root" && find . | cpio --quiet --create --format=newc --owner=0:0) >"$scratch/initrd"

boot_words=(console=ttyS0 loglevel=1 panic=-1 systemd.unit=checks.service systemd.show_status=0 systemd.log_level=err
  systemd.default_standard_output=tty)
nice timeout 900 qemu-system-x86_64 -accel tcg -m 1536 -nodefaults -nic none -display none -serial stdio -no-reboot \
  -kernel "$scratch"/kernel/boot/vmlinuz-* -initrd "$scratch/initrd" \
  -append "${boot_words[*]}" \
  </dev/null | tee "$scratch/console"
grep -q '^checks ended with status 0' "$scratch/console"
