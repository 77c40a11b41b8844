#!/bin/sh
# Installs the packages that provide the named programs, where missing. If it cannot, it says so and goes on.
# `package=path` names a package that is missing unless a file matches that path.
set -u

missing=""
for program in "$@"; do
    case $program in
        *=*) ls -d ${program#*=} >/dev/null 2>&1 || missing="$missing ${program%%=*}" ;;
        *) command -v "$program" >/dev/null || missing="$missing $program" ;;
    esac
done
[ -n "$missing" ] || exit 0

give_up() {
    echo "$1 Going on without:$missing" >&2
    exit 0
}

[ "$(uname)" = Linux ] || give_up "gatecrew's sandbox needs Linux, and nothing is installed on $(uname)."

installer=""
for candidate in apt-get dnf pacman apk; do
    command -v "$candidate" >/dev/null && installer=$candidate && break
done
[ -n "$installer" ] || give_up "Found none of apt-get, dnf, pacman and apk."

packages=""
for program in $missing; do
    case "$program:$installer" in
        bwrap:*) package=bubblewrap ;;
        rg:*) package=ripgrep ;;
        go:apt-get) package=golang-go ;;
        mvn:*) package=maven ;;
        javac:apt-get) package=default-jdk-headless ;;
        bundle:apt-get) package=ruby-bundler ;;
        node:*) package=nodejs ;;
        prlimit:apk) package=util-linux-misc ;;
        prlimit:*) package=util-linux ;;
        pip3:pacman) package=python-pip ;;
        pip3:apk) package=py3-pip ;;
        pip3:*) package=python3-pip ;;
        *) package=$program ;;
    esac
    packages="$packages $package"
done

case $installer in
    apt-get) install="apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends" ;;
    dnf) install="dnf install --quiet --assumeyes" ;;
    pacman) install="pacman --sync --needed --noconfirm" ;;
    apk) install="apk add --quiet" ;;
esac

sudo=""
if [ "$(id -u)" != 0 ]; then
    # With no terminal, nobody could type a password.
    if [ -t 0 ]; then sudo="sudo"; else sudo="sudo -n"; fi
    command -v sudo >/dev/null || give_up "Ask an administrator to install:$packages."
fi

echo "Installing system packages with ${sudo:+sudo }$installer:$packages"
$sudo sh -c "$install$packages" >/dev/null || give_up "That failed. As root, run: $install$packages."
