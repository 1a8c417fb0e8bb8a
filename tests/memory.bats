#!/usr/bin/env bats
# --memory covers all our processes together, whatever the data.

load common

# within MEGABYTES OPTION...: run a job with that -S, and fail if it took more.
within() {
	local peak
	rm -rf out
	peak=$("$BUILD/tests/bench/measure" memory mr- mr-master -S "$1M" -o out "${@:2}")
	((peak > 0 && peak <= $1 * 1024 * 1024)) || {
		echo "peak of $peak bytes with -S $1M ${*:2}"
		return 1
	}
}

@test "many short lines, with and without commands" {
	skip_if_sanitized
	seq 3000000 >in
	sort in >expected
	for options in '-j 8' '-m cat -r cat' '-c cat --compress-segments' '-s none' '-R 50 --partitioner range'; do
		# shellcheck disable=SC2086
		within 32 in $options
		cat out/part-* | cmp - expected
	done
	within 100 in -j 4 -m cat
}

@test "one huge key, and its distinct values" {
	skip_if_sanitized
	seq 3000000 | sed 's/^/k\t/' >in
	within 32 in --per-key -r 'wc -l'
	equal "$(cat out/part-*)" 3000000
	within 32 in -a count,distinct:2
	equal "$(cat out/part-*)" $'k\t3000000\t3000000'
}

@test "long lines in many runs, whatever the slots" {
	skip_if_sanitized
	for n in $(seq 40 -1 1); do printf '%02d\t%0700000d\n' "$n" 0; done >in
	for options in '-j 1' '-j 8 -m cat -s 2M' '-k1,1r --compress-segments -c cat -s none'; do
		# shellcheck disable=SC2086
		within 32 in $options
		sort out/part-00000 | cmp - <(tac in)
	done
}
