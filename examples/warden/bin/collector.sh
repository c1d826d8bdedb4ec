# An init script in the usual form. The daemon notes the machine's available memory every few seconds.
pid_file=$DATA_DIR/collector.pid
alive() { grep -qs collector.sh "/proc/$(cat "$pid_file" 2>/dev/null || echo none)/cmdline"; }

case $1 in
  start)
    sh "$0" run &
    echo $! >"$pid_file"
    ;;
  run)
    echo "collecting with $MEMORY_MB MB"
    trap 'kill $!; exit' TERM
    while :; do
      grep MemAvailable /proc/meminfo >"$DATA_DIR/latest"
      sleep 5 &
      wait
    done
    ;;
  stop)
    if alive; then kill "$(cat "$pid_file")"; fi
    rm -f "$pid_file"
    ;;
  status) alive ;;
  *)
    echo "usage: $0 start|stop|status" >&2
    exit 2
    ;;
esac
