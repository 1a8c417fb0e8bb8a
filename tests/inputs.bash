# shellcheck shell=bash
# What the tests of reading inputs share.

CODECS=(gzip zstd bzip2 xz lz4)
# Loops over every size, byte or bit take only every STRIDE-th where starting a process is slow.
STRIDE=$((${SANITIZED:+4} + 1))
export CODECS STRIDE

# records ARGUMENT...: what a mapper is fed, without the cost of a job. -s and --split-records go
# first, then the other options, then --, then the inputs.
records() {
	local cut=() format=()
	if [[ $1 == -s || $1 == --split-records ]]; then
		cut=("$1" "$2")
		shift 2
	fi
	while [[ $1 != -- ]]; do
		format+=("$1")
		shift
	done
	mr-split --spool "$BATS_TEST_TMPDIR" "${cut[@]}" "${format[@]}" "$@" | mr-map "${format[@]}"
}

# same_at_every_size FILE EXPECTED OPTION...: the records are EXPECTED's bytes, from the file and
# from a pipe, however the input is cut.
same_at_every_size() {
	local size most
	most=$(($(wc -c <"$1") + 1))
	for ((size = 1; size <= most; size += STRIDE)); do
		records -s "$size" "${@:3}" -- "$1" >from-file
		records -s "$size" "${@:3}" -- - < <(cat "$1") >from-pipe
		cat from-file from-pipe | cmp - <(cat "$2" "$2") || {
			echo "at -s $size"
			return 1
		}
	done
}

# refused FILE OPTION...: reading it fails, and the message names it.
refused() {
	if records "${@:2}" -- "$1" >refused.out 2>refused.err; then
		echo "$1 was read"
		return 1
	fi
	contains "$(<refused.err)" "$1"
}

# tasks ARGUMENT...: how many tasks mr-split makes.
tasks() {
	mr-split "$@" | cut -f1 | uniq | wc -l
}

# random_text SEED COUNT WORD...: so many words, which may hold printf's escapes, in a seeded order.
random_text() {
	local i words=("${@:3}")
	RANDOM=$1
	for ((i = 0; i < $2; i++)); do
		printf %b "${words[RANDOM % ${#words[@]}]}"
	done
}

# survivors flip|cut FILE EXPECTED [STRIDE]: damage a copy of the file at each byte, and print how
# many copies are still read. Each of those must give EXPECTED's bytes, and each other be named.
survivors() {
	local copies count i
	rm -rf damaged skipped
	mkdir damaged
	damage "$1" "$2" "${4:-1}" damaged
	copies=(damaged/*)
	records --skip-bad-files ${#copies[@]} -- damaged >survived 2>skipped || return
	count=$((${#copies[@]} - $(grep -c "^file${TAB}damaged/" skipped)))
	for ((i = 0; i < count; i++)); do cat "$3"; done | cmp - survived >&2 || return
	echo "$count"
}
