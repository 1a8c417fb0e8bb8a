#!/usr/bin/env bats
# Random jobs, against an oracle and against themselves. DIFFERENTIAL_SEEDS gives the first and the last.

load common

@test "random jobs print what the oracle does, and the same bytes on other resources" {
	# Sanitizers make a job several times as slow.
	[[ -z ${SANITIZED:-} ]] || : "${DIFFERENTIAL_SEEDS:=61 80}"
	read -ra seeds <<<"${DIFFERENTIAL_SEEDS:-1 60}"
	"$ROOT/tests/differential/run" "${seeds[@]}"
	nothing_left
}

@test "a wrong result is reported with its seed and its command line" {
	mkdir faulty
	printf '#!/bin/bash\n%q "$@" && truncate -s 0 first/part-00000*\n' "$BUILD/bin/mr-master" >faulty/mr-master
	chmod +x faulty/mr-master
	PATH=$PWD/faulty:$PATH run -1 "$ROOT/tests/differential/run" 2
	contains "$output" 'seed 2: against the oracle: ' ' mr-master ' '-o first'
}
