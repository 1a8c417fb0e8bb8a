#!/usr/bin/env bats
# The real scheduler against seeded fake clusters.

load common

@test "2,000 seeds keep every invariant, and meet every kind of fault" {
	"$BUILD/tests/sim/sim" 1 2000 >tallies
	equal $(($(counter 'jobs finished' tallies) + $(counter 'jobs failed' tallies))) 2000
	equal "$(awk '$1 < 50' tallies)" ''
}

@test "a cluster that hides changed output is caught, and its seed replays" {
	fails 1 "$BUILD/tests/sim/sim" -l 1 2000
	local found=$stderr replay
	contains "$found" "another version of a map's output"
	read -ra replay <<<"${found##*replay: sim }"
	run -1 --separate-stderr "$BUILD/tests/sim/sim" "${replay[@]}"
	equal "$stderr" "$found"
	contains "$output" '< start map-00000.0' '< revoke map-'
}

@test "every policy converges, preempts in time, idles no slot and starves no queue" {
	"$BUILD/tests/unit/policies" 300 >tallies
	equal "$(awk '$1 >= 50' tallies | wc -l)" 3
}
