#!/usr/bin/env bash
# Installs lipedge on a Jetson with JetPack 6.1 or later, as a service that starts at boot.
#
#   sudo deploy/install.sh [--config car|glasses|FILE] [--region X,Y,W,H|all] [--no-start]
#
#   --config    what /etc/lipedge/lipedge.toml starts as (default: car). One that exists is kept.
#   --region    the driver's seat in the picture, for new car settings. Without it, you are asked.
#   --no-start  install everything, but neither enable nor start the service
#
# Run it again at any time: it changes only what differs, and never touches profiles.
# Inside a bundle made by bundle.sh, it uses no network.
set -euo pipefail
umask 022
# shellcheck source=deploy/sources.sh
. "$(dirname "$0")/sources.sh"

root=${DESTDIR:-} # a staging folder that stands in for /
prefix=$root/opt/lipedge
venv=$prefix/venv
home=$root/var/lib/lipedge
config=$root/etc/lipedge/lipedge.toml
system_python=$root/usr/bin/python3 # the only one that JetPack's TensorRT is built for
bundle=
[ ! -f "$checkout/SHA256SUMS" ] || bundle=$checkout
# Outlives a run that fails halfway, so that the next one still restarts the service.
restart_due=$prefix/restart-due
region_form='^(all|[0-9]{1,4},[0-9]{1,4}(,[1-9][0-9]{0,3}){2})$'

read_arguments() {
    sample=$deploy/car.toml
    start=yes
    region=
    no_seat=
    while [ $# -gt 0 ]; do
        case $1 in
        --config)
            [ $# -ge 2 ] || misuse "--config needs car, glasses or a file"
            case $2 in car | glasses) sample=$deploy/$2.toml ;; *) sample=$2 ;; esac
            [ -f "$sample" ] || misuse "no configuration at $sample"
            shift
            ;;
        --region)
            [[ ${2:-} =~ $region_form ]] || misuse "--region needs X,Y,W,H in pixels, or all"
            region=$2
            shift
            ;;
        --no-start) start= ;;
        -h | --help) usage && exit ;;
        *) misuse "unknown option $1" ;;
        esac
        shift
    done
}

# Without a seat, a passenger's lips can give commands.
ask_for_region() {
    if [ "$sample" != "$deploy/car.toml" ] || [ -e "$config" ]; then
        [ -z "$region" ] || echo "warning: --region is only for new car settings. Edit $config." >&2
        return
    fi
    while [[ -t 0 && ! $region =~ $region_form ]]; do
        echo "Which part of the picture is the driver's seat?"
        read -rp "Type X,Y,W,H in pixels, or all, or press Enter to choose it on the page: " region ||
            region=
        region=${region// /}
        [ -n "$region" ] || break
    done
    case $region in
    "") no_seat=yes ;;
    all) ;;
    *)
        sed "s/^# region = .*/region = \"$region\"/" "$sample" >"$scratch/car.toml"
        sample=$scratch/car.toml
        ;;
    esac
}

# Jetson Linux 36.4 is JetPack 6.1, and 38 is the first of JetPack 7.
find_jetpack() {
    local file=$root/etc/nv_tegra_release pattern='^# R([0-9]+) .*REVISION: ([0-9]+)'
    [ -f "$file" ] || fail "this is not a Jetson: there is no $file. Elsewhere, use pip install."
    [[ $(head -n 1 "$file") =~ $pattern ]] || fail "cannot read the release in $file"
    local release=${BASH_REMATCH[1]} revision=${BASH_REMATCH[2]}
    if ((release >= 38)); then
        jetpack=7
    elif ((release == 36 && revision >= 4)); then
        jetpack=6
    else
        fail "Jetson Linux $release.$revision is too old for TensorRT 10.3. Flash JetPack 6.1 or later."
    fi
}

check_bundle() {
    (cd "$bundle" && sha256sum --quiet --check SHA256SUMS) ||
        fail "the bundle is damaged. Copy it again."
    [ "$(cat "$bundle/jetpack")" = "$jetpack" ] ||
        fail "this board has JetPack $jetpack. Make the bundle with --jetpack $jetpack."
}

install_system_packages() {
    local package missing=()
    local packages=(python3-libnvinfer gstreamer1.0-tools nvidia-l4t-gstreamer libportaudio2)
    # TensorRT does not import without it, and some images lack it. JetPack 7 has no such package.
    [ "$jetpack" != 6 ] || packages+=(nvidia-l4t-dla-compiler)
    [ -n "$bundle" ] || packages+=(python3-venv)
    for package in "${packages[@]}"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if [ -n "$bundle" ]; then
        echo "warning: TensorRT, csi:// or speech will not work without: ${missing[*]}." \
            "libportaudio2 comes from Ubuntu, and the others with JetPack's SDK components." >&2
    else
        apt-get update
        DEBIAN_FRONTEND=noninteractive apt-get install --yes "${missing[@]}"
    fi
}

add_user() {
    local group
    getent passwd lipedge >/dev/null ||
        useradd --system --user-group --home-dir /var/lib/lipedge --shell /usr/sbin/nologin lipedge
    # The camera, the GPU and the sound card belong to these.
    for group in video render audio; do
        if getent group "$group" >/dev/null; then usermod --append --groups "$group" lipedge; fi
    done
    # The group's members need no token on this board: the kiosk, a browser, their own programs.
    [ "${SUDO_USER:-root}" = root ] || usermod --append --groups lipedge "$SUDO_USER"
    mkdir -p "$home"
    chmod 700 "$home"
    chown lipedge:lipedge "$home"
}

install_python_packages() {
    local wanted pip=("$venv/bin/python" -m pip) install=(install --quiet --disable-pip-version-check)
    if [ -n "$bundle" ]; then
        wanted=$(hashes_of "$bundle/wheels")
    else
        copy_sources "$scratch/lipedge"
        wanted=$(hashes_of "$scratch/lipedge" && cat "$deploy/jetpack$jetpack.txt")
    fi
    wanted=$(sha256sum <<<"$wanted $("$system_python" --version)")
    [ "$wanted" != "$(cat "$venv/installed" 2>/dev/null)" ] || return 0

    echo "Installing lipedge for JetPack $jetpack in $venv"
    mkdir -p "$prefix"
    touch "$restart_due"
    # An upgrade that fails, as it will when the network drops, puts the old environment back.
    if [ -f "$venv/installed" ]; then rm -rf "$venv.old" && mv "$venv" "$venv.old"; fi
    if [ -n "$bundle" ]; then
        # A new board lacks python3-venv, which only adds pip. The bundle's own runs from its wheel.
        "$system_python" -m venv --clear --without-pip "$venv"
        pip=("$venv/bin/python" "$(echo "$bundle"/wheels/pip-*.whl)/pip")
        "${pip[@]}" "${install[@]}" --no-index --no-deps "$bundle"/wheels/*.whl
    else
        "$system_python" -m venv --clear "$venv"
        "${pip[@]}" "${install[@]}" "$scratch/lipedge[speech]" --requirement "$deploy/jetpack$jetpack.txt"
    fi
    # For TensorRT. Only now, or pip would make do with the system's old copies of our dependencies.
    "$system_python" -m venv --system-site-packages --without-pip "$venv"
    echo "$wanted" >"$venv/installed"
    rm -rf "$venv.old"
}

clean_up() {
    rm -rf "$scratch"
    if [ -d "$venv.old" ] && [ ! -f "$venv/installed" ]; then
        rm -rf "$venv" && mv "$venv.old" "$venv"
    fi
}

# place MODE SOURCE DESTINATION
place() {
    cmp --silent "$2" "$3" || { install -D --mode "$1" "$2" "$3" && touch "$restart_due"; }
}

install_files() {
    place 644 "$deploy/lipedge.service" "$root/etc/systemd/system/lipedge.service"
    place 644 "$deploy/lipedge-kiosk.service" "$root/etc/systemd/user/lipedge-kiosk.service"
    place 755 "$deploy/kiosk.sh" "$prefix/kiosk.sh"
    mkdir -p "$root/usr/local/bin"
    [ -L "$root/usr/local/bin/lipedge" ] || ln -sf "$venv/bin/lipedge" "$root/usr/local/bin/lipedge"
    if [ ! -e "$config" ]; then
        place 640 "$sample" "$config" # It may come to hold a broker's password.
        chown root:lipedge "$config"
    elif ! cmp --silent "$sample" "$config"; then
        echo "Keeping $config. To start again from a sample, delete it first."
    fi
}

# With the service's own home and nothing of root's environment, so that it finds the same caches.
as_service() {
    (cd "$home" && runuser -u lipedge -- env -u XDG_CACHE_HOME -u XDG_DATA_HOME HOME="$home" \
        "$venv/bin/lipedge" "$@")
}

# Unpacked by the service's user, so that it owns its cache and root follows no link of its.
install_voices() {
    [ -d "$bundle/voices" ] && [ -e "$restart_due" ] || return 0
    runuser -u lipedge -- mkdir -p "$home/.cache/lipedge"
    tar -C "$bundle" -cf - voices | (cd "$home" && runuser -u lipedge -- tar -C .cache/lipedge -xf -)
}

prepare_models() {
    if [ -n "$bundle" ]; then
        # The service's user may not be allowed into the folder where the bundle lies.
        place 644 "$bundle/tracker/face_detector.onnx" "$prefix/tracker/face_detector.onnx"
        place 644 "$bundle/tracker/face_mesh.onnx" "$prefix/tracker/face_mesh.onnx"
        place 644 "$bundle/tracker/tracker.json" "$prefix/tracker/tracker.json"
        if [ -e "$restart_due" ]; then as_service fetch --from "$prefix/tracker"; fi
        install_voices
    else
        as_service fetch
    fi
    as_service build ||
        echo "warning: TensorRT is not ready, for the reason above. The CPU runs what it cannot." >&2
}

start_service() {
    if [ -e "$restart_due" ]; then systemctl daemon-reload; fi
    [ -n "$start" ] || return 0
    systemctl enable --quiet lipedge.service
    # Not waited for: with no camera yet, it keeps trying.
    if [ -e "$restart_due" ]; then
        systemctl restart --no-block lipedge.service
        rm "$restart_due"
    else
        systemctl start --no-block lipedge.service
    fi
}

read_arguments "$@"
[ "$(id -u)" = 0 ] || fail "run this with sudo"
find_jetpack
[ -z "$bundle" ] || check_bundle
scratch=$(mktemp -d)
trap clean_up EXIT
ask_for_region
install_system_packages
add_user
install_python_packages
install_files
prepare_models
start_service
echo "Done. The settings are in $config, and the log in: journalctl -u lipedge"
echo "Other accounts on this board can use the page after: sudo adduser NAME lipedge"
[ -z "$no_seat" ] || echo "No seat is set, so anyone in the picture can give commands." \
    "Open the page, and tap the driver's face or draw the seat."
