# shellcheck shell=bash
# Installs each supported build of CPython from conda-forge, after setup.sh has been sourced.

INTERPRETERS=$CACHE/interpreters
INTERPRETER_BUILDS=(3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t)

need_interpreters() {
    local build packages
    for build in "${INTERPRETER_BUILDS[@]}"; do
        [[ -x $INTERPRETERS/$build/bin/python ]] && continue
        have micromamba || fail "micromamba is needed to install Python $build from conda-forge"
        case $build in
        3.9 | 3.1[012]) packages=("python=$build" greenlet) ;;
        3.13t) packages=("python=3.13.*=*_cp313t") ;; # It has no greenlet.
        *) packages=("python=${build%t}.*=*_cp${build/./}" greenlet) ;;
        esac
        say "Installing Python $build into ${INTERPRETERS#"$PWD/"}"
        if ! micromamba create -q -y -p "$INTERPRETERS/$build" --override-channels -c conda-forge \
            "${packages[@]}" >&2; then
            rm -rf "${INTERPRETERS:?}/$build"
            fail "could not install Python $build from conda-forge; the cause is above"
        fi
    done
}
