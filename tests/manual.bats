#!/usr/bin/env bats
# The programs, their pages and the examples agree.

load common

@test "every program has --help, --version, and a page that names each of its options" {
	for program in "$BUILD"/bin/*; do
		name=${program##*/}
		[[ $("$program" --version) == "$name "[0-9]* ]]
		"$program" --help >help
		grep -q "^usage: $name " help
		mapfile -t options < <(grep -oE '^  (-., |    )--[a-z-]+' help | sed 's/.*--//')
		for option in "${options[@]}"; do
			grep -qE "Fl -$option( |\$)" "$ROOT/man/$name.1" || {
				echo "$name.1 lacks --$option"
				return 1
			}
		done
	done
}

@test "mr-internals(7) names only files that exist" {
	grep -oE '\b(cmd/mr-[a-z]+|hadoop|pool|net|sched|job|shuffle|sort|input|codec|segment|key|base)/[a-z_]+\.[ch]\b' \
		"$ROOT/man/mr-internals.7" >named
	(($(wc -l <named) > 20))
	while read -r file; do
		[[ -f $ROOT/$file || -f $ROOT/libcommon/$file ]] || equal "$file" 'a file that exists'
	done <named
}

@test "the word count example gives what the shell does" {
	"$ROOT/examples/word-count/run" >printed
	tr -cs '[:alpha:]' '\n' <"$ROOT/examples/word-count/text" | tr '[:upper:]' '[:lower:]' | sort | uniq -c |
		sort -s -k1,1nr | head -5 | diff - <(tail -5 printed)
}

@test "an installed tree works away from the build, with nothing on PATH" {
	MAKEFLAGS='' make -s -C "$ROOT" -o all install BUILD="$BUILD" DESTDIR="$PWD/root" PREFIX=/opt/mr
	mv root/opt/mr moved
	[[ -f moved/share/man/man7/mr.7 ]]
	seq 3 | gzip >in.gz
	equal "$(PATH=/nowhere moved/bin/mr-master in.gz -k1,1nr | xargs)" '3 2 1'
}
