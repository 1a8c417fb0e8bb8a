#!/usr/bin/env bats
# A command's failure is never hidden, and its success never refused.
# shellcheck disable=SC2016

load common

# It dies of EPIPE, with a traceback, where other programs die of SIGPIPE.
PRODUCER='python3 -c "while True: print(1)" 2>/dev/null'

# mapped_to EXPECTED SCRIPT...: each turns the lines a and b into that, and prints no message.
mapped_to() {
	local script
	for script in "${@:2}"; do
		echo "mapper: $script"
		mr-master -R 0 --attempts 1 -m "$script" <<<$'a\nb' 2>&1 | gives "$1"
	done
}

# failing_with STATUS SCRIPT...: each fails the job so, and none of our code is shown.
failing_with() {
	local script
	for script in "${@:2}"; do
		echo "mapper: $script"
		fails 1 mr-master -R 0 --attempts 1 -m "$script" <<<$'a\nb'
		contains "$stderr" "status $1"
		[[ $stderr != *_mr_* && $stderr != *ok-status* ]]
	done
}

@test "a grep that finds nothing is no failure, in any role" {
	seq 300000 >n
	mr-master n -s 100K -m 'grep 299999' | gives 299999
	mr-master n -R 4 -r 'grep 299999' | gives 299999
	mr-master n -s 100K -c 'grep 299999 | cat' | gives 299999
	seq 3 | mr-master --per-key -r 'grep 2' | gives 2
	mr-split n | mr-map -m 'grep x' | gives ''
}

@test "a grep that finds nothing is no failure, however it is written" {
	mkdir bin
	ln -s "$(command -v grep)" bin/rg
	mapped_to '' 'zgrep x' 'bin/rg x' '"$PWD/bin/rg" x' 'LC_ALL=C grep x' '\grep x' 'env A=1 grep x' \
		'timeout 60 grep x' 'exec grep x' 'command grep x' 'grep x 2>/dev/null' '</dev/null grep x' \
		'grep -q x' 'grep -f <(echo x)' $'grep x <<E\na\nE' 'p=x; grep "$p"' 'grep x # none'
	mapped_to 0 'grep -c x' 'grep x | wc -l'
}

@test "a grep that finds nothing is no failure, wherever it stands" {
	mapped_to '' 'cat | grep x' 'grep x | grep y | cat' '(grep x) | cat' '{ cat | grep x; }' 'cd / && grep x' \
		'f() { grep "$1"; }; f x; f y' 'for p in x y; do grep $p; done | cat' 'grep x; exit' \
		'grep x && echo found' 'cd . && grep x >t && sort t' 'false || grep x >t && echo found' \
		'set -euo pipefail; grep x | cat' 'set -eu; f() { grep x; }; f'
	mapped_to end 'set -e; grep x >t; echo end' 'set -eo pipefail; grep x | cat; echo end' \
		'set -e; main() { grep x; echo end; }; main'
}

@test "a grep that is tested is as in bash" {
	mapped_to no 'if grep -q x; then echo yes; else echo no; fi' 'grep x || echo no' '! grep x && echo no' \
		'grep x && echo yes || echo no' 'while grep x; do echo yes; break; done; echo no' \
		'has() { grep -q "$1"; }; if has x; then echo yes; else echo no; fi; has x' \
		'has() { grep -q "$1"; }; main() { has x || echo no; has x; }; main' \
		'f() { grep x; }; for i in 1 2; do f && echo yes; f; done; echo no' \
		'f() { grep x; }; export -f f; g() { bash -c "f || echo no"; f; }; g'
	mapped_to yes 'grep -q a && echo yes' 'if seq 200000 | grep -q 1; then echo yes; fi'
	mapped_to 1 'grep x; echo $?' 'set -u; grep x <&0 | cat; echo "${PIPESTATUS[0]}" | cat'
	failing_with 1 '! grep a' 'grep x || exit' 'set -e; grep -q x; echo checked' 'grep -q a && false'
}

@test "a grep's real failure counts, and so does one beside it" {
	failing_with 1 'grep x <missing' 'grep x <missing | cat' '<missing grep x' 'grep x >no/file && cat' \
		'set -e; grep x <missing; true' 'grep x | false' 'false | grep x' 'grep a | (exit 1)' \
		'grep $((1 / 0)) | cat' 'grep() { return 1; }; grep x' 'false | grep x && true' 'env false grep'
	failing_with 2 'grep x missing' 'grep x missing 2>&1 | cat' 'grep "[" && true' 'exec grep x missing'
}

@test "a failed member of the last pipeline counts at any depth" {
	local bad='(exit 3) | cat'
	failing_with 127 '(cd / && ./missing | cut -f1)'
	failing_with 3 "($bad)" "{ $bad; } >t" "{ { $bad; } | cat; } | cat" "f() { $bad; }; f" "time $bad" \
		"function g { $bad; }; f() (g); f | cat" "f() { $bad; }; if f; then :; else f; fi" "false || $bad" \
		"for i in 1; do $bad; done" "for ((i = 0; i < 1; i++)) { $bad; }" "while read -r; do $bad; done" \
		"if false; then :; elif :; then $bad; fi" "case a in b) ;; (a | c) $bad ;; esac" \
		'((exit 3) | cat)' '( (seq 200000; exit 3) | sort | head -1)' '(exit 3) | yes | head -1'
	exported() { (exit 3) | cat; }
	export -f exported
	failing_with 3 exported 'cat | exported'
}

@test "exit, return, comments, backslashes and here-documents hide no failure" {
	local bad='(exit 3) | cat'
	failing_with 3 "$bad; exit" "$bad; exit \$?" "if :; then $bad; exit; fi; true" "f() { $bad; return; :; }; f" \
		"($bad # )"$'\n)' "$bad \\" "($bad <<'E'"$'\n) " $(\nE\n)' "$bad <<E"$'\nnever ended' \
		"trap : EXIT; $bad" "exec 2>&1; ($bad)"
}

@test "a process substitution that fails counts, wherever it stands" {
	failing_with 3 'cat <(exit 3)' 'cat < <( (exit 3) | cat)' 'tee >(sleep 0.2; exit 3)' \
		'while read -r; do :; done < <(set -e; (exit 3); :)' 'f() { cat <(exec sh -c "exit 3"); }; f' \
		'set -e -o pipefail; tee >(cat >t; exit 3); echo done >&2' 'cat <(exit 3) && :' 'cat <(exit 3) || exit 1'
	mapped_to 1 'head -1 <(seq 1000000)' 'head -1 <(while :; do echo 1; done)' 'cat <(grep x) <(echo 1)' \
		'cat <(echo 1; false || true)' "head -1 <($PRODUCER)"
}

@test "SIGPIPE before head is no failure at any depth" {
	mapped_to y '(yes | head -1)' 'f() { yes | cat; }; f | head -1' 'set -o pipefail; yes | head -1' \
		'for i in 1; do yes | head -1; done'
}

@test "what a script ignores, or runs in the background, is as in bash" {
	mapped_to '' 'grep x | cat || true' 'false | cat; true' 'false | cat; exit 0' \
		'cat &' 'false | cat &' '! true | false' '# nothing' \
		'(false | cat; exit); true' 'coproc c { false; }; :'
	mapped_to 3 '(exit 3); echo $? | cat' 'f() { echo $?; }; (exit 3); f' 'f() { echo $#; }; f 1 2 3'
}

@test "a script that looks at a pipeline's status sees a member that failed" {
	local bad='(exit 3) | sort'
	failing_with 3 "$bad || exit" "$bad && echo done" "$bad; rc=\$?; rm -f x; exit \$rc" "set -e; $bad; echo done" \
		"if $bad; then :; else exit; fi" "if ! $bad; then exit 3; fi" "f() { $bad; }; f || exit" \
		"x=\$($bad) || exit" "x=\`$bad\` || exit" "($bad) | cat || exit" "$bad | grep -q x && echo found" \
		"$bad && grep x && echo found" "$bad || false || $bad && :"
	mapped_to yes 'grep x | cat && echo yes' '(grep x) | cat || exit; echo yes' 'seq 200000 | head -1 >t && echo yes' \
		'f() { grep x; }; set -u; g() { f | cat || exit; }; g && echo yes' "if $PRODUCER | grep -q 1; then echo yes; fi" \
		'if diff - /dev/null | grep -q a; then echo yes; fi' 'cat | grep x || echo yes' \
		'false | cat; ((PIPESTATUS[0] == 1)) && echo yes'
}

@test "a grep that finds nothing is no failure in a command substitution, by a variable or under xargs" {
	mapped_to 0 'set -euo pipefail; x=$(grep zz | wc -l); echo $x' 'set -euo pipefail; x=`grep zz | wc -l`; echo $x' \
		'set -e; x=$(cat | grep zz); echo ${#x}' 'x=$(grep zz) || echo 0' 'set -o pipefail; grep x | cat || echo 0' \
		$'x=$(cat <<E | wc -w\nE\n); cat <(cat <<E | cat\n$x\nE\n)'
	mapped_to '' 'GREP="grep -F"; $GREP x' 'set -eu; "${GREP:-grep}" x | cat' 'my_grep=grep; $my_grep x && echo found'
	failing_with 1 'GREP=false; $GREP x'
	echo y | tee a >b
	mapped_to '' 'xargs grep x' 'cat | xargs -r -n 1 grep x | cat' 'xargs -I {} grep x {}'
	mapped_to no 'xargs grep x || echo no'
	failing_with 123 'xargs grep x missing' 'xargs -n1 false grep'
}

@test "a test that is false for a loop's last item is no failure" {
	mapped_to a 'while read k; do [ $k = a ] && echo $k; done | sort' 'while read k; do [[ $k = a ]] && echo $k; done' \
		'for k in a b; do test $k && ((n++ == 0)) && echo $k; done' 'for k in a; do echo $k; ((n++)); done' \
		'set -eo pipefail; while read k; do [ $k = a ] && echo $k; done | sort; :'
	failing_with 1 '[ -e table ] && cat' 'for k in a; do [ $k ] && false; done' 'set -e; for k in a; do [ -e table ]; done'
	failing_with 2 'while read k; do [ $k -lt 3 ] && echo $k; done | sort'
}

@test "a program that dies of EPIPE is no failure, but only if its reader has gone" {
	mapped_to 1 "$PRODUCER | head -1" "$PRODUCER | cat | sed 1q" "set -eo pipefail; f() { $PRODUCER; }; f | head -1; :" \
		'set -eo pipefail; seq 200000 | head -1; :' 'echo 200000 | xargs seq 2>t | head -1'
	failing_with 1 'python3 -c 1/0 | head -1' 'python3 -c 1/0 >t | head -1' 'f() { false; }; f | head -1'
}

@test "bash's syntax is understood" {
	local part
	# Were one not understood, the script would run under pipefail, and fail for yes.
	for part in ': "a $(echo ")" | cat) `echo \`:\``" ${x:-"}"} $'"'\\''"' $((1 << 2)) $[1|2] a#b' \
		'a=(1 "2)" # )'$'\n''3); a[1 << 1]=x; declare -A b=([k]=v)' ': $(case a in a) echo ;; esac)' \
		'[[ a =~ ^(#|a)$ && (b < c) ]]' '((1 | 2))' ': {fd}>/dev/null 2>&1 &>>t <<<x' \
		$'shopt -s extglob\ncase a in @(a|b)) ;& *) ;;& esac' $': <<-A <<"B"\n\t(\n\tA\n\\\nB' \
		$': |\n# (\n: &&\n\n: \\\n :' 'for x do :; done; until :; do :; done' 'f () if :; then :; fi'; do
		mapped_to y "$part"$'\n(yes | head -1)'
	done
}

@test "a script that is nested too deeply to be parsed hides no failure" {
	failing_with 3 "$(printf '{ %.0s' {1..250}) (exit 3) | cat $(printf '; }%.0s' {1..250})"
}

@test "bash's messages show only the user's script, with its line numbers" {
	failing_with '' 'cat | (' 'grep x | cat; fi' 'cat |'
	contains "$stderr" 'syntax error'
	failing_with 137 'grep x 2>&1 | sh -c "kill -KILL \$\$"' '(cat | cat) | sh -c "kill -KILL \$\$"'
	local numbered=$'f() {\ncat | cat\n}\nf | cat; echo "$LINENO" | f'
	mapped_to "$(/bin/bash -c "$numbered" <<<$'a\nb')" "$numbered"
	fails 1 mr-master --task-cpu 60 -m 'cat; fi' </dev/null
	[[ $stderr != *ulimit* ]]
	mr-master -m 'set -x; f() { grep x <&0; }; f' <<<a 2>&1 | gives $'+ f\n+ grep x'
}

@test "--ok-status excuses mappers, unless it names another role" {
	seq 3 >in
	local crash='cat; exit 1'
	mr-master in --ok-status 2,1 -m "($crash) | cat" | cmp - in
	fails 1 mr-master in --ok-status 1 -m 'grep -v x' -r "$crash"
	fails 1 mr-master in --ok-status 1 -c "($crash) | cat" -r cat
	fails 1 mr-master in --ok-status reduce:2,1 -m "$crash"
	fails 1 mr-master in --ok-status combine:1 -c cat -r "$crash"
	mr-master in --ok-status reduce:2,1,map:1 -m "$crash" -r "$crash" | cmp - in
	mr-master in --ok-status combine:1 -c "$crash" | cmp - in
	seq 3 | mr-spill | mr-reduce --ok-status reduce:1 -r "$crash" | cmp - in
	fails 2 mr-master in --ok-status sort:1
}

@test "mr-streaming judges grep by stream.non.zero.exit.is.failure, as Hadoop does" {
	seq 3 >in
	run -1 mr-streaming -input in -output strict -mapper 'grep x'
	mr-streaming -D stream.non.zero.exit.is.failure=false -input in -output lax -mapper 'grep x' -reducer 'sh -c "exit 3"'
	[[ -e lax/_SUCCESS && ! -e strict/_SUCCESS ]]
}

@test "under pipefail, a script can ask whether a grep in the middle found anything" {
	for word in a:found zz:none; do
		echo a | mr-master -m "set -o pipefail; if grep ${word%:*} | cat >t; then echo found; else echo none; fi" |
			gives "${word#*:}"
	done
}
