#!/usr/bin/env bats
# A standing master's state, without the master.

load common

@test "accepted jobs survive every crash, and ended ones are never queued again" {
	"$BUILD/tests/unit/registry"
}
