#!/usr/bin/env bats
# A command line compiles to a plan, which alone decides what runs.

load common

plan() {
	mr-master --print-plan -j 2 -S 1G "$@" | tr '\t' ' '
}

@test "a plan has its settings in one order and spelling, and the sizes that follow" {
	plan -s 1024 --attempts 2 -r cat -k2,2n b -i a -m 'cut -f1' --max-failed 1.50% | gives "$(
		cat <<-END
			option input b
			option input a
			option map cut -f1
			option split-size 1K
			option reduce cat
			option key 2,2n
			option slots 2
			option memory 1G
			option map-attempts 2
			option reduce-attempts 2
			option max-failed-maps 1.5
			option max-failed-reduces 1.5
			slots 2
			most tasks 524288
			split 0 0 0
			attempt memory 534773760 108632473 425092711 533725184
		END
	)"
}

@test "a plan's own lines build it again" {
	local words=() kind name value
	local job=(-i a -m cat -i b --files-from c -m 'tr a b' -t ',' '-k2,2' -k1 -R auto -o out --update --compress zstd
		--ssh 'x,y' --no-reduce-speculation --setup 'b c' --ok-status '1,reduce:2' -s none -T /var/tmp)
	expected=$(plan "${job[@]}")
	while read -r kind name value; do
		[[ $kind != option ]] || words+=("--$name${value:+=$value}")
	done <<<"$expected"
	plan "${words[@]}" | gives "$expected"
	contains "$expected" $'input a\noption map cat\noption input b\noption files-from c\noption map tr a b' \
		'option no-reduce-speculation' 'option resume'
}

@test "watching a job does not change its plan" {
	for job in '-R 500' '-a count' '-m cat -o out'; do
		# shellcheck disable=SC2086
		expected=$(plan in $job)
		for watch in -v -q --keep --report=page --counters=counted --http=0 --wrap=env --debug-script=true; do
			# shellcheck disable=SC2086
			plan in $job "$watch" | gives "$expected"
		done
	done
}

@test "tasks suit the machine only where nobody can see the cuts" {
	plan in | grep ^split | gives 'split 2 33554432 0'
	plan in -a count | grep ^split | gives 'split 2 1073741824 0'
	plan in -a count -o out --resume | grep ^split | gives 'split 4 268435456 0'
	for visible in '-m cat' '-c cat' '-R 0' '--max-failed 1' '-o out --resume'; do
		# shellcheck disable=SC2086
		plan in $visible | grep ^split | gives 'split 0 0 0'
	done
	plan in --reuse cache | grep ^split | gives 'split 0 0 1'
}

@test "memory bounds the slots and the tasks" {
	plan in -j 64 -S 32M | grep -E '^(slots|most)' | gives $'slots 2\nmost tasks 16384'
}
