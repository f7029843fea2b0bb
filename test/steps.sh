# Sourced by .ci/run and test/run. It runs commands as named steps, some of them in the background,
# and makes the last line of a failed run name the step that failed. $work is a folder for the run.
work=$(mktemp -d)
current_step='' background_pids=() background_names=()

# step runs a command.
step() {
  current_step=$*
  echo "--- $* (at $SECONDS s)"
  "$@"
  current_step=''
}

# in_background starts a command, and keeps its output for await_background.
in_background() {
  set -m # so that it gets a process group of its own, and does not ignore SIGINT
  "$@" </dev/null >"$work/${#background_pids[@]}.log" 2>&1 &
  set +m
  background_pids+=($!)
  background_names+=("$*")
}

# await_background waits for each background command in turn, and prints its output.
await_background() {
  local i status=0
  for i in "${!background_pids[@]}"; do
    current_step=${background_names[i]}
    wait "${background_pids[i]}" || status=$?
    echo "--- $current_step (in the background; done by $SECONDS s)"
    cat "$work/$i.log"
    [ "$status" = 0 ] || exit "$status"
  done
  current_step='' background_pids=() background_names=()
}

finish() {
  local status=$? pid
  for pid in ${background_pids[@]+"${background_pids[@]}"}; do
    { kill -- "-$pid" && wait "$pid"; } 2>/dev/null || true # it may have ended
  done
  rm -rf "$work"
  [ "$status" = 0 ] || [ -z "$current_step" ] || echo "FAILED: $current_step" >&2
}
trap finish EXIT
