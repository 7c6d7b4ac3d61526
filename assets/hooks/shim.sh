#!/bin/sh
# Stands first on PATH as `node`, `go`, `cargo`, `poetry` or `uv` while a check runs. It starts the
# real one so that it names each test, and uses this tree's code. PATH may have no other program than git.
# Node reads the quotes in NODE_OPTIONS itself.
# shellcheck disable=SC2089,SC2090

program=${0##*/}
shims=${0%/*}
hooks=${shims%/*}

# A version manager's own stand-in looks for the next one on PATH, and must not find this again.
PATH=:$PATH:
while [ "${PATH#*:"$shims":}" != "$PATH" ]; do
  PATH=${PATH%%:"$shims":*}:${PATH#*:"$shims":}
done
PATH=${PATH#:}
PATH=${PATH%:}
[ -z "${DEVDECK_IN_TESTS:-}" ] || exec "$program" "$@"

has() {
  pattern=$1
  shift
  for word; do
    # shellcheck disable=SC2254
    case $word in $pattern) return 0 ;; esac
  done
  return 1
}

note() {
  printf '{"kind":"%s"}\n' "$1" >>"$hooks/report"
}

# Runs the program with the lines of the file $1 put in before its own `--` or `-args`, and with
# those of `$1-only` at the end.
run_tests() {
  options=$hooks/$1
  shift
  is_added=
  has_rest=
  for word; do
    shift
    case $word in
      -q | --quiet | -failfast | --no-fail-fast | --fail-fast) continue ;;
      -- | -args)
        has_rest=yes
        [ -n "$is_added" ] || while read -r option; do set -- "$@" "$option"; done <"$options"
        is_added=yes
        ;;
    esac
    set -- "$@" "$word"
  done
  [ -n "$is_added" ] || while read -r option; do set -- "$@" "$option"; done <"$options"
  if [ -s "$options-only" ]; then
    [ -n "$has_rest" ] || set -- "$@" --
    while read -r option; do set -- "$@" "$option"; done <"$options-only"
  fi
  note hooked
  export DEVDECK_IN_TESTS=1
  # The rest of the command has to run too. devdeck is told of the failure.
  "$program" "$@" || note forgiven
  exit
}

# Node refuses reporters unless each has a destination, or there is only one and it has none.
add_node_reporter() {
  if ! has '--test-reporter*' "$@" && [ "${NODE_OPTIONS#*--test-reporter}" = "$NODE_OPTIONS" ]; then
    NODE_OPTIONS="$NODE_OPTIONS --test-reporter=spec"
  fi
  if ! has '--test-reporter-destination*' "$@" && [ "${NODE_OPTIONS#*-destination}" = "$NODE_OPTIONS" ]; then
    NODE_OPTIONS="$NODE_OPTIONS --test-reporter-destination=stdout"
  fi
  NODE_OPTIONS="--test-reporter=\"$hooks/node-test.cjs\" --test-reporter-destination=stdout $NODE_OPTIONS"
  note hooked
}

# Sets `original` to the user's own folder that this one is a copy of. False if it is none.
find_original() {
  original=
  { read -r tree && while read -r other; do original=$other${PWD#"$tree"}; done; } <"$hooks/trees"
  [ -n "$original" ]
}

case $program in
  node)
    case ${NODE_OPTIONS:=} in
      *"$hooks/preload.cjs"*) ;;
      *) NODE_OPTIONS="--require \"$hooks/preload.cjs\" $NODE_OPTIONS" ;;
    esac
    if has --test "$@" && [ "${NODE_OPTIONS#*node-test.cjs}" = "$NODE_OPTIONS" ]; then
      add_node_reporter "$@"
    fi
    export NODE_OPTIONS
    ;;
  go)
    # Go's cache does not know what a test's child processes read. `-C` has to be the first flag.
    if [ "${1:-}" = test ] && ! has '-count*' "$@"; then
      shift
      if has '-C*' "${1:-}"; then set -- test "$@" -count=1; else set -- test -count=1 "$@"; fi
    fi
    # If the two streams differ, another program reads the output and expects its usual form.
    # shellcheck disable=SC3013
    if [ "${1:-}" = test ] && [ /dev/fd/1 -ef /dev/fd/2 ] && ! has -c "$@" && ! has '-list*' "$@"; then
      run_tests go "$@"
    fi
    ;;
  cargo)
    for command; do
      case $command in -* | +*) ;; *) break ;; esac
    done
    if has --no-run "$@"; then
      :
    elif [ "${command:-}" = test ] || [ "${command:-}" = t ]; then
      export CARGO_TERM_QUIET=false
      run_tests cargo "$@"
    elif [ "${command:-}" = nextest ] && has run "$@" && ! has '--max-fail*' "$@"; then
      export NEXTEST_STATUS_LEVEL=skip
      run_tests nextest "$@"
    fi
    ;;
  poetry)
    # Poetry keeps an environment for each folder, and would make an empty one for a copy.
    if [ "${1:-}" = run ] && [ -z "${VIRTUAL_ENV:-}" ] && [ ! -d .venv ] && find_original; then
      found=$(cd "$original" && poetry env info --path) && export VIRTUAL_ENV="$found"
    fi
    ;;
  uv)
    # uv would build the project again in a copy, which needs the network. The copied environment has it.
    if [ "${1:-}" = run ] && [ -d .venv ] && find_original &&
      ! has '--extra*' "$@" && ! has '--*group*' "$@" && ! has '--all-*' "$@" && ! has '--package*' "$@" &&
      git diff --no-index --quiet pyproject.toml "$original/pyproject.toml" &&
      uv sync --check --locked --offline --inexact --no-install-workspace --quiet 2>/dev/null; then
      export UV_NO_SYNC=1
    fi
    ;;
esac
exec "$program" "$@"
