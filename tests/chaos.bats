#!/usr/bin/env bats
# Kill and stop random processes of real jobs. CHAOS_ROUNDS says how many jobs.

load common
load faults

COMMON=(-j 3 -s 20K --attempts 20 --timeout 0.5 --worker-timeout 1 --resume --overwrite in)
MAPPER='sleep 0.02; awk "{ print \$1 % 1000 \"\t\" \$1 }" | cat; echo "$MR_TASK" >"$MR_OUTPUT_DIR/$MR_TASK"'

# Set job to the arguments of that kind of job.
choose_job() {
	case $1 in
	0) job=(-R 3 -m "$MAPPER" -r 'sleep 0.1; cat') ;;
	1) job=(-R 0 -m "$MAPPER" --speculation) ;;
	2) job=(-R 4 -m "$MAPPER" -a 'count,sum:2,first:2' --speculation --reuse cache) ;;
	3) job=(-R 2 -m "$MAPPER" -c cat --sort-buffer 16K --compress-segments --compress zstd) ;;
	esac
	job+=("${COMMON[@]}")
}

# Signal one of the job's processes: half of the time, one of ours.
strike() {
	local victims victim signal=KILL
	if ((RANDOM % 2)); then
		mapfile -t victims < <(pgrep -s "$master" '^mr-')
	else
		mapfile -t victims < <(pgrep -s "$master")
	fi
	((${#victims[@]} > 0)) || return 0
	victim=${victims[RANDOM % ${#victims[@]}]}
	((RANDOM % 4)) || signal=STOP
	echo "$signal $(ps -o comm= -p "$victim")" >>strikes
	kill "-$signal" "$victim" 2>/dev/null || :
}

# The job must get over most stops itself. Nobody watches the master or mr-split, so they are woken.
see_out() {
	local ticks
	for ((ticks = 1; ticks < 3000; ticks++)); do
		! is_gone "$master" || return 0
		pkill -CONT -s "$master" '^mr-(mas|spl)' || :
		((ticks % 150)) || kill -CONT -- "-$master"
		sleep 0.02
	done
	return 1
}

round() {
	local kind=$((RANDOM % 4)) job strikes status=1
	choose_job "$kind"
	rm -rf out cache strikes
	cp -r old out
	while ((status != 0)); do
		launch -o out "${job[@]}"
		# Start at any point of the job, so that reducers and publishing are struck too.
		sleep "$((RANDOM % milliseconds[kind]))e-3"
		for ((strikes = 1 + RANDOM % 4; strikes > 0; strikes--)); do
			sleep "$((RANDOM % 30))e-3"
			strike
		done
		see_out
		status=0
		wait "$master" || status=$?
		((status == 0 || status == 137)) || grep -q 'mr-split was killed' stderr
		await no_job_processes
		diff -r "right$kind" out >/dev/null || { ((status != 0)) && diff -r old out; }
	done
	nothing_left
	equal "$(find . -path './cache/unfinished-*')" ''
}

@test "whatever is killed or stopped, the bytes are right and nothing is left" {
	local kind job number started milliseconds=()
	# The search for leaks stops the process itself, and hangs if that is undone.
	export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
	seq 40000 >in
	mr-master -o old <<<old
	for kind in 0 1 2 3; do
		choose_job "$kind"
		started=${EPOCHREALTIME/./}
		mr-master -o "right$kind" "${job[@]}"
		milliseconds[kind]=$(((${EPOCHREALTIME/./} - started) / 1000))
	done
	for ((number = 1; number <= ${CHAOS_ROUNDS:-10}; number++)); do
		echo "round $number"
		round
	done
}

teardown() {
	cat strikes stderr 2>/dev/null || :
	end_job_processes
}
