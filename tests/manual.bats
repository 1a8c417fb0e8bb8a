#!/usr/bin/env bats
# The programs, their pages and the examples agree.

load common

@test "every program has a screen of --help, --version, and a page that names each of its options" {
	for program in "$BUILD"/bin/*; do
		name=${program##*/}
		[[ $("$program" --version) == "$name "[0-9]* ]]
		"$program" --help >help
		grep -q "^usage: $name " help
		grep -q "^  .*$name " help
		read -r rows columns < <(wc -lL <help)
		((rows <= 24 && columns <= 80)) || equal "$name: $rows by $columns" 'a screen'
		[[ $name == mr-streaming || $name == mr-pipes ]] || "$program" --help-all >help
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

@test "each option that a page describes is one that its program takes" {
	for program in "$BUILD"/bin/mr-{master,job,pool,worker,split,map,spill,merge,reduce,cat,fetch,shuffle-serve}; do
		grep '^\.It Fl' "$ROOT/man/${program##*/}.1" | grep -oE 'Fl -[a-z-]+' | sed 's/Fl /-/' >described || :
		while read -r option; do
			[[ $("$program" "$option" 2>&1 </dev/null) != *'unknown or ambiguous'* ]] || equal "${program##*/} $option" known
		done <described
	done
}

# The commands of a page that follow a prompt go to command.N, and what they are shown to print to shown.N.
transcribe() {
	awk '/^\.(Ed|Sh)/ { n = 0 } /^\.Dl \$/ { sub(/^\.Dl /, ""); lone = 1 } { gsub(/\\e/, "\\") }
		/^\$ / { n = ++count; print substr($0, 3) >("command." n); if (lone) n = lone = 0; next }
		n && /^    [^ ]/ { print >("command." n); next }
		n { print >("shown." n) } END { print count }' "$@"
}

@test "the commands of mr(7) and of the stages' pages do what is shown" {
	count=$(transcribe "$ROOT"/man/mr.7 "$ROOT"/man/mr-{split,map,spill,reduce,cat}.1)
	((count > 20))
	for ((n = 1; n <= count; n++)); do
		cat "command.$n"
		# The lesson on debugging is of a mapper that fails.
		bash -o pipefail "command.$n" >printed || grep -q 'grep 500' "command.$n"
		[[ ! -e shown.$n ]] || diff printed "shown.$n"
	done
}

@test "the README's jobs run" {
	mkdir logs exports
	printf 'ann\t/a\nbob\t/a\n' >logs/today
	printf 'city,amount\nOslo,2\nOslo,3\n' >exports/sales.csv
	sed -n 's/^    mr-/mr-/p' "$ROOT/README.md" >commands
	equal "$(bash -e -o pipefail commands | xargs)" 'Oslo,5 2 /a'
	equal "$(cat out/part-* pages/part-* | xargs)" '1 ann /a 1 bob /a 2 /a'
}

# completed WORD...: what bash offers for the last.
completed() (
	# shellcheck source=completion/bash
	source "$ROOT/completion/bash"
	COMP_WORDS=("$@")
	_mr "$1" "${@: -1}" "${@: -2:1}"
	echo "${COMPREPLY[*]}"
)

@test "bash and zsh complete options and their choices" {
	equal "$(completed mr-master --skip-b)" '--skip-bad --skip-bad-files'
	equal "$(completed mr-job submit --priority very)" 'very-high very-low'
	equal "$(completed mr-job w), $(completed mr-streaming -num)" 'wait workers, -numReduceTasks'
	contains "$(zsh -fc '_arguments() { print -l -- $@ }; words=(mr-master); f() { source $1 }; f $0' "$ROOT/completion/zsh")" \
		'*--compress[compress the output]:value:(zstd gzip)' '*--input[' $'\n--overwrite['
}

@test "an installed tree works away from the build, with nothing on PATH" {
	MAKEFLAGS='' make -s -C "$ROOT" -o all install BUILD="$BUILD" DESTDIR="$PWD/root" PREFIX=/opt/mr
	mv root/opt/mr moved
	[[ -f moved/share/man/man7/mr.7 ]]
	seq 3 | gzip >in.gz
	equal "$(PATH=/nowhere moved/bin/mr-master in.gz -k1,1nr | xargs)" '3 2 1'
}
