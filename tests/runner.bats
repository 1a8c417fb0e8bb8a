#!/usr/bin/env bats
# What tests/run makes of skipped tests.

load common

# run_one COMMAND: run a file of a test that passes and of one with that body, as a user would.
run_one() {
	printf '%s\n' "load $ROOT/tests/common" '@test first {' true '}' '@test second {' "$1" '}' >one.bats
	env -i PATH="${PATH//$BATS_LIBEXEC:/}" TMPDIR="$TMPDIR" CI="$CI" SANITIZED=1 "$ROOT/tests/run" "$BUILD" one.bats
}

@test "a skipped test fails the run only under CI=true" {
	CI='' run -0 run_one "skip 'needs root'"
	equal "${lines[-1]}" '1 passed, 0 failed, 1 skipped'
	CI=true run -1 run_one "skip 'needs root'"
	contains "$output" 'CI does not allow: 2 second # skip needs root'
	equal "${lines[-1]}" '1 passed, 1 failed'
}

@test "a test that cannot run under sanitizers may be skipped in CI" {
	CI=true run -0 run_one skip_if_sanitized
	equal "${lines[-1]}" '1 passed, 0 failed, 1 skipped'
}
