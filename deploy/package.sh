#!/usr/bin/env bash
# Builds a tarball and a .deb of a static repnode for each architecture. It needs Go, GNU tar and dpkg-deb.
#
#   deploy/package.sh VERSION [DIRECTORY]     as in: deploy/package.sh 0.1.0 dist
#
# ARCHES chooses the architectures, and MAINTAINER fills that field of the .deb.
set -euo pipefail
umask 022

version=${1:-}
if ! [[ $version =~ ^[0-9][A-Za-z0-9.+~]*$ ]]; then
  echo "usage: $0 VERSION [DIRECTORY], where VERSION starts with a digit, as in 0.1.0 or 0.2.0~rc1" >&2
  exit 2
fi
mkdir -p -- "${2:-dist}"
out=$(realpath -- "${2:-dist}")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CGO_ENABLED=0

# Symbols stay in, for perf.
build() { go build -trimpath -ldflags "-X main.version=$version" -o "$1" ./cmd/repnode; }

native=$work/$(go env GOHOSTARCH)/repnode # where the loop below finds it up to date, and does not link it again
build "$native"
for shell in bash zsh fish; do
  "$native" completion "$shell" >"$work/repnode.$shell"
done

tarball() {
  local name=repnode-$version-linux-$1
  install -D -t "$work/$name" "$work/$1/repnode"
  install -D -m 644 -t "$work/$name" README.md CHANGELOG.md
  install -D -m 644 -t "$work/$name/docs" docs/*.md
  install -D -m 644 -t "$work/$name/deploy" deploy/{repnode@.service,node.toml,sysctl.conf,sysusers.conf}
  install -D -m 644 -t "$work/$name/completions" "$work"/repnode.{bash,zsh,fish}
  tar -C "$work" --owner=0 --group=0 --sort=name -czf "$out/$name.tar.gz" "$name"
  echo "$out/$name.tar.gz"
}

deb() {
  local root=$work/deb-$1 file=$out/repnode_${version}_$1.deb
  put() { install -D -m 644 "$1" "$root/$2"; }
  install -D -t "$root/usr/bin" "$work/$1/repnode"
  install -D -m 644 -t "$root/usr/share/doc/repnode" README.md CHANGELOG.md docs/*.md
  put deploy/repnode@.service usr/lib/systemd/system/repnode@.service
  put deploy/sysusers.conf usr/lib/sysusers.d/repnode.conf
  put deploy/sysctl.conf usr/lib/sysctl.d/30-repnode.conf
  put deploy/node.toml etc/repnode/node.toml
  put deploy/debian/needrestart.conf etc/needrestart/conf.d/repnode.conf
  put "$work/repnode.bash" usr/share/bash-completion/completions/repnode
  put "$work/repnode.zsh" usr/share/zsh/vendor-completions/_repnode
  put "$work/repnode.fish" usr/share/fish/vendor_completions.d/repnode.fish
  install -D -t "$root/DEBIAN" deploy/debian/{postinst,postrm}
  (cd "$root" && find etc -type f -printf '/%p\n' | sort) >"$root/DEBIAN/conffiles"
  cat >"$root/DEBIAN/control" <<EOF
Package: repnode
Version: $version
Architecture: $1
Maintainer: ${MAINTAINER:-the repnode project}
Depends: systemd | systemd-sysusers
Section: net
Priority: optional
Installed-Size: $(du -sk "$root" | cut -f1)
Description: game-state replication node
 Keeps each player's view of a game's objects right over a lossy network.
 An upgrade restarts no live match.
EOF
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$file" >/dev/null
  echo "$file"
}

for arch in ${ARCHES:-amd64 arm64}; do
  GOOS=linux GOARCH=$arch build "$work/$arch/repnode"
  tarball "$arch"
  deb "$arch"
done
