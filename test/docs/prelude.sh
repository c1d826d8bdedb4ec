# Runs before each page's commands, in the sandbox.
set -Eo pipefail
trap 'echo "FAILED with status $?: $BASH_COMMAND" >&2; exit 1' ERR

cp -r "$CHECKOUT/examples" .
cp examples/cluster.yaml examples/oceanbase/views.txt .
mkdir -p /etc/hadoop && cp -r examples/hadoop /etc/hadoop/conf
# Only root can be another user.
[ "$(id -u)" = 0 ] || sed -i '/^ *user: /d' examples/*.yaml
unset CHECKOUT

daemons=()

# Ctrl-C in each other terminal.
stop_daemons() {
  local pid
  for pid in "${daemons[@]}"; do
    kill "$pid" 2>/dev/null && wait "$pid" || true
  done
  daemons=()
}

# Runs a command as if in another terminal, and returns once it prints `ready`, or ends.
start_daemon() {
  local ready=$1 log pid
  shift
  log=$(mktemp)
  "$@" >"$log" 2>&1 &
  pid=$!
  until grep -Eq "$ready" "$log" || ! kill -0 "$pid" 2>/dev/null; do sleep 0.05; done
  cat "$log"
  if grep -Eq "$ready" "$log"; then daemons+=("$pid"); else wait "$pid" || return; fi
}

ballast() {
  echo "+ ballast $*" >&3
  case $1 in
    up) stop_daemons && start_daemon "Ballast is up" /bin-for-docs/ballast "$@" ;;
    root) start_daemon "the root service is at" /bin-for-docs/ballast "$@" ;;
    agent) start_daemon "connected to the root service" /bin-for-docs/ballast "$@" ;;
    gateway) start_daemon "is open, and" /bin-for-docs/ballast "$@" ;;
    *) command ballast "$@" ;;
  esac || return
}
exec 3>&2

expect_status() {
  [ "$1" = "$2" ] || { echo "FAILED: the page says that this exits $2, and it exited $1" >&2; exit 1; }
}

start_example_cluster() {
  ballast up --example --memory 4G --cpu 4 >/dev/null
  ballast set enable_rebalance=false >/dev/null
}
