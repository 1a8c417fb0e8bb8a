#!/usr/bin/env bats
# mr-shuffle-serve and mr-fetch by hand, and what keeps strangers out. All on loopback.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154 # commands are expanded by the job; helpers set variables

load common
load faults

# make_segments N OPTION...: that many in the directory "held", from the file "in".
make_segments() {
	mkdir -p held
	[[ -e in ]] || seq 60000 | awk '{ print $1 % 997 "\t" $1 }' >in
	split -n "l/$1" -d -a 3 --filter="mr-spill -o \$FILE.segment ${*:2}" in held/m
}

make_key() {
	(umask 077 && head -c 32 /dev/urandom >"$1")
}

# serve OPTION...: leaves its address in $address, and each segment's place in the file "list".
serve() {
	[[ -e key ]] || make_key key
	rm -f address
	mr-shuffle-serve --listen 127.0.0.1:0 --key-file key "$@" held >address 2>served 3>&- &
	disown
	await test -s address
	address=$(cat address)
	basename -s .segment held/*.segment | sed "s|^|$address/|" >list
}

listen() {
	[[ -e key ]] || make_key key
	echo a >a
	launch --listen 127.0.0.1:0 --key-file key -j 0 a
	await grep -q listening stderr
	address=$(sed 's/.* on //' stderr)
}

@test "fetched ranges are cut as those in place are, also when copies are merged on the way" {
	seq 150000 | awk '{ printf "%0140d\t%d\n", $1 % 9 ? $1 * 7919 % 100003 : 90000, $1 }' >in
	for options in '' '-a count'; do
		make_segments 60 -R 40 --partitioner range "$options"
		serve
		mr-reduce -p 10 --parts 30 held/*
		mkdir -p fetched
		MR_OUTPUT_DIR=fetched mr-reduce -v -S 12M --fetch --key-file key -p 10 --parts 30 <list 2>counters
		(($(counter merges counters) > 0))
		cat part-* | cmp - <(cat fetched/*)
		for p in 10 33 39; do
			cmp "part-000$p" "fetched/part-000$p"
			mr-reduce --fetch --key-file key -p "$p" <list | cmp - "part-000$p"
		done
	done
}

@test "a partition that is fetched is the one that is read in place, under each partitioner" {
	for options in '' '--partitioner range -k2,2n --compress-segments' '-a count,first:2'; do
		make_segments 5 -R 3 "$options"
		serve
		for p in 0 1 2; do
			mr-reduce -p "$p" held/* >expected
			mr-fetch --key-file key -p "$p" <list >fetched
			mr-cat --check fetched
			mr-reduce -p "$p" fetched | cmp - expected
			mr-reduce --fetch --key-file key -p "$p" held/m000.segment "$address"/m00{1..4} | cmp - expected
		done
		mr-reduce --fetch --key-file key -p 1 --parts 2 held/m000.segment "$address"/m00{1..4}
		for p in 1 2; do mr-reduce -p "$p" held/* | cmp - "part-0000$p"; done
	done
	fails 2 mr-fetch --key-file key -o out "$address/m000"
	contains "$stderr" 'there are 3 partitions: choose one with -p'
}

@test "copies come in batches over one connection, to memory while they fit and merged to disk when not" {
	seq 900000 | awk '{ print $1 % 997 "\t" $1 }' >in
	make_segments 100
	serve
	mr-reduce --fetch --key-file key -v <list >roomy 2>counters
	sort -s -k1,1 in | cmp - roomy
	equal "$(counter 'fetched outputs' counters) $(counter 'fetch connections' counters)" '100 1'
	equal "$(counter 'fetched bytes put on disk' counters)" 0
	mr-reduce --fetch --key-file key -v -S 16M <list 2>counters | cmp - roomy
	(($(counter merges counters) > 0 && $(counter 'fetched bytes put on disk' counters) > 0))
	# In this order no two neighbours arrive together.
	awk '{ print NR - 1 "\t" $0 }' list | sort -s -k1.2,1.2 | mr-reduce --fetch --key-file key -S 16M | cmp - roomy
}

@test "the server answers on standard output, and takes a token and ids, never paths" {
	make_segments 1 -R 2
	ask() { tr ' ' '\t' <<<"$1" | mr-shuffle-serve --token job held; }
	ask 'partition job m000 1' >answer
	equal "$(head -1 answer)" "ok$TAB$(tail -n +2 answer | wc -c)"
	tail -n +2 answer | mr-cat | cmp - <(mr-cat -p 1 held/m000.segment)
	cp held/m000.segment outside.segment
	for case in 'partition other m000 0:token is not' 'partition job ../outside 0:malformed' \
		"partition job $PWD/outside 0:malformed" 'partition job m001 0:there is no m001' \
		'partition job m000 2:no partition 2' 'input job 0 0 0 10:there is no map-00000' \
		'results job map-00000.0 0:there is no' 'get job m000:unknown'; do
		contains "$(ask "${case%:*}")" "error$TAB" "${case#*:}"
	done
}

@test "results land only inside an attempt's own directory" {
	mkdir held
	ln -s "$PWD/results" held/map-00000.0.inbox
	deliver() { printf '%s\n' 'results - map-00000.0 0' "$@" | tr ' ' '\t' | mr-shuffle-serve held; }
	for bad in 'file ../escaped 420 0' 'file up/escaped 420 0'; do
		run -1 deliver 'link up ..' "$bad" end
		[[ ! -e escaped && ! -e results ]]
	done
	deliver 'directory d 493' 'file d/f 420 3' hi end
	equal "$(cat results/d/f)" hi
}

@test "a damaged block is noticed on arrival, and a connection that closes early is never the end" {
	make_segments 2
	serve
	flip held/m001.segment
	fails 1 mr-fetch --key-file key -o out <list
	contains "$stderr" "cannot fetch m001 from $address" 'damaged segment'
	make_segments 2
	# The second block's head is bad, so the server stops short.
	printf X | dd of=held/m000.segment bs=1 conv=notrunc status=none \
		seek="$(python3 -c 'import struct
data, at = open("held/m000.segment", "rb").read(), 8
for _ in range(4): at += 24 + struct.unpack_from("<I", data, at + 4)[0]
print(at)')"
	fails 1 mr-fetch --key-file key -o out <list
	contains "$stderr" 'cannot fetch m000' 'closed early'
	[[ ! -e out ]]
}

@test "TCP needs a key that is long enough, and that only its owner can read" {
	fails 2 mr-master --listen 127.0.0.1:0 /dev/null
	contains "$stderr" 'needs --key-file'
	fails 2 mr-worker 127.0.0.1:1
	fails 2 mr-shuffle-serve --listen 127.0.0.1:0 .
	fails 2 mr-master -j 0 /dev/null
	make_key key
	chmod g+r key
	for program in 'mr-master --listen 127.0.0.1:0 /dev/null' 'mr-worker 127.0.0.1:1' 'mr-fetch -o out 127.0.0.1:1/a'; do
		fails 1 bash -c "$program --key-file key"
		contains "$stderr" 'key: others can read'
	done
	head -c 31 key >short
	chmod 600 short
	fails 1 mr-worker --key-file short 127.0.0.1:1
	contains "$stderr" 'short: a key needs 32 random bytes'
	printf 'a 2\nb 1\n' | mr-master -t ' ' --key 2,2 | xargs | gives 'b 1 a 2'
}

@test "a worker with the wrong key exits 1 and says so, and the job goes on" {
	listen
	make_key other
	fails 1 mr-worker --key-file other "$address"
	contains "$stderr" 'key mismatch'
	mr-worker --key-file - "$address" < <(cat key)
	ends_with 0
	equal "$(cat stdout)" a
}

@test "a client refuses a server that has a certificate instead of the key" {
	make_key key
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -keyout pem -out pem 2>/dev/null
	TMPDIR=$TMPDIR/ openssl s_server -accept 127.0.0.1:0 -cert pem -www >heard 2>&1 3>&- &
	disown
	await grep -q ACCEPT heard
	address=$(awk '/ACCEPT/ { print $2 }' heard)
	fails 1 mr-worker --key-file key "$address"
	contains "$stderr" 'key mismatch'
	fails 1 mr-fetch --key-file key -o out "$address/m000"
	contains "$stderr" 'key mismatch'
}

@test "idle connections and endless lines cost bounded memory, and block nobody" {
	make_segments 2
	serve -S 16M
	server=$address
	listen
	TMPDIR=$TMPDIR/ python3 - "$server" "$address" >flooded 3>&- <<-'END' &
		import signal, socket, sys
		held = []
		for address in sys.argv[1:]:
		    for i in range(400):
		        held.append(socket.create_connection(("127.0.0.1", int(address.split(":")[1]))))
		        held[-1].send([b"", b"\x16\x03\x01\x40\x00\x01", b"x" * 60000][i % 3])
		print("flooded", flush=True)
		signal.pause()
	END
	disown
	await test -s flooded
	(($(find "/proc/$master/fd" | wc -l) < 160))
	mr-worker --key-file key "$address"
	ends_with 0
	mr-fetch --key-file key <list | mr-cat | cmp - <(mr-reduce held/*)
	run -1 bash -c 'yes | tr -d "\n" | mr-shuffle-serve held'
	contains "$output" 'a line is longer than'
}

@test "more clients than the server has seats for are all served" {
	make_segments 1
	serve -S 16M
	mkfifo more
	for i in {1..24}; do
		{ cat list more; } | mr-fetch --key-file key -S 16M -o "fetched$i" 3>&- &
		fetchers+=($!)
	done
	mr-fetch --key-file key <list | mr-cat | cmp - <(mr-cat held/m000.segment)
	await bash -c 'exec 5<>more; exec 5>&-; [ "$(ls fetched* 2>/dev/null | grep -vc new)" = 24 ]'
	wait "${fetchers[@]}"
}

@test "several partitions are served as one sound segment" {
	make_segments 1 -R 5
	ask() { printf 'partition\t-\tm000\t%s\t%s\n' "$@" | mr-shuffle-serve held; }
	ask 1 3 | tail -n +2 >three
	mr-cat --check three
	mr-cat three | cmp - <(for p in 1 2 3; do mr-reduce -p "$p" held/*; done)
	contains "$(ask 3 3)" error 'there is no partition 5'
	contains "$(ask 3 0)" error malformed
}
