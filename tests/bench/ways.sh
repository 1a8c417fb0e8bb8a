# shellcheck shell=bash disable=SC2016,SC2154 # run sets $work
# The other ways in. Each function prints the command that runs a job, given as options of
# mr-master, that way; or fails if it cannot be. Only -k may be joined to its value.

# shellcheck disable=SC2034 # run reads it
WAYS=(filter by-hand streaming submit workers)

quoted() {
	printf '%q ' "$@"
}

# has WORD OPTION...
has() {
	[[ " ${*:2} " == *" $1 "* ]]
}

# between_pipes INPUT COMMAND
between_pipes() {
	local files=$1
	[[ ! -d $1 ]] || files+='/*'
	echo "cat $files | $2 | cat >\"\$OUT\" && sync \"\$OUT\""
}

way_filter() {
	! has -i "${@:2}" && ! has --output-by-key "$@" && between_pipes "$2" "$(quoted mr-master "${@:3}")"
}

way_by-hand() {
	local split=(mr-split) map=(mr-map) spill=(mr-spill) reduce=(mr-reduce) parts=1 words mapped sorted
	while (($#)); do
		case $1 in -k?* | -z | --per-key | --output-by-key) words=("$1") ;; *) words=("$1" "$2") ;; esac
		case $1 in
		-i | --split-records) split+=("${words[@]}") ;;
		-z) split+=(-z) map+=(-z) spill+=(-z) ;;
		-m | --format | --header | --record-separator | --encoding) split+=("${words[@]}") map+=("${words[@]}") ;;
		-c) spill+=("${words[@]}") reduce+=("${words[@]}") ;;
		-k* | -a | --partitioner) spill+=("${words[@]}") ;;
		-R) parts=$2 spill+=("${words[@]}") ;;
		-r | --per-key | --compress | --output-by-key) reduce+=("${words[@]}") ;;
		*) return 1 ;;
		esac
		shift "${#words[@]}"
	done
	mapped="$(quoted "${split[@]}")| $(quoted "${map[@]}")"
	sorted="$mapped| $(quoted "${spill[@]}")"
	# To know columns by name, mr-spill must read the header itself.
	! has --header "${map[@]}" || sorted="$(quoted "${split[@]}")| $(quoted "${spill[@]}" "${map[@]:1}" --pieces -)"
	echo -n 'export MR_OUTPUT_DIR=$OUT; mkdir "$OUT" && '
	if ((parts == 0)); then
		echo "$mapped--sync >\"\$OUT/part\""
	elif ((parts == 1)); then
		echo "$sorted| $(quoted "${reduce[@]}")--sync >\"\$OUT/part\""
	elif has -r "${reduce[@]}"; then
		echo "$sorted-o \"\$TMPDIR/all\" && for p in {0..$((parts - 1))}; do
			$(quoted "${reduce[@]}")--sync -p \$p \"\$TMPDIR/all\" >\"\$OUT/\$p\"; done"
	else
		echo "$sorted| mr-reduce --sync --parts $parts"
	fi
}

# as_script COMMAND: Hadoop runs no shell.
as_script() {
	local path
	path=$(mktemp "$work/script.XXXXXX")
	printf '#!/bin/sh\nexec %s\n' "$1" >"$path" && chmod +x "$path" && echo "$path"
}

# Hadoop's key is the first so many fields. It has no -a, so totals take a mapper.
way_streaming() {
	local lib=org.apache.hadoop.mapred.lib generic=() options=() mapper=cat keys=() fields=1
	while (($#)); do
		if [[ $1 =~ ^-k([0-9]+),[0-9]+[nr]*$ ]]; then
			keys+=("$1") fields=$((BASH_REMATCH[1] > fields ? BASH_REMATCH[1] : fields))
			shift
			continue
		fi
		case "$1 ${2-}" in
		-i*) options+=(-input "$2") ;;
		-m*) mapper=$(as_script "$2") ;;
		-r*) options+=(-reducer "$(as_script "$2")") ;;
		-c*) options+=(-combiner "$(as_script "$2")" -reducer "$(as_script "$2")") ;;
		-R*) options+=(-numReduceTasks "$2") ;;
		'-a count,sum:4') mapper=$(as_script "$AWK_TOTALS") options+=(-reducer "$(as_script "$AWK_ADD")") ;;
		'-a distinct:2') mapper='sed s/^/UniqValueCount:/' options+=(-reducer aggregate) ;;
		--split-records*)
			generic+=(-D "mapreduce.input.lineinputformat.linespermap=$2" -D stream.map.input.ignoreKey=true)
			options+=(-inputformat "$lib.NLineInputFormat")
			;;
		--compress*)
			generic+=(-D mapreduce.output.fileoutputformat.compress=true
				-D "mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.${HADOOP_CODECS[$2]}")
			;;
		*) return 1 ;;
		esac
		shift 2
	done
	if [[ ${keys[*]:--k1,1} != -k1,1 ]]; then
		generic+=(-D "stream.num.map.output.key.fields=$fields" -D "mapred.text.key.comparator.options=${keys[*]}"
			-D "mapred.output.key.comparator.class=$lib.KeyFieldBasedComparator")
	fi
	quoted mr-streaming "${generic[@]}" "${options[@]}" -mapper "$mapper" -output "$OUT"
}

declare -A HADOOP_CODECS=([gzip]=GzipCodec [zstd]=ZStandardCodec)

# Only --env travels with a job, so it must name the variables that the commands use.
travelling() {
	local name
	for name in LC_ALL $(grep -o '"\$[A-Z_]*"' <<<"$*" | tr -d '$"'); do
		quoted --env "$name=${!name}"
	done
}

# The pool must have been started.
way_submit() {
	echo "export MR_MASTER=$(quoted "$pool/socket"); mr-job wait \"\$($(quoted mr-job submit -o "$OUT" "$@")$(travelling "$@"))\""
}

way_workers() {
	echo "$(quoted on-workers 2 -o "$OUT" "$@")$(travelling "$@")"
}

# other_ways OPTION...: a contender for each of BENCH_WAYS that can run our job.
other_ways() {
	local way command
	for way in $BENCH_WAYS; do
		[[ $way != submit ]] || start_pool
		has "$way" "${not_through[@]}" || ! command=$("way_$way" "$@") || {
			contender "$way" mr- "$command"
			echo "way $way" >>"$results"
		}
	done
}

# piped_peer NAME COMMAND: the peer between the filter's pipes, unless it needs to seek.
piped_peer() {
	local command=${2//"$input"//dev/stdin}
	if has "$1" "${names[@]}" && has filter "${names[@]}" && [[ -f $input && ! $2 =~ --pipepart|split\ -n|unzip ]]; then
		contender "|$1|" '' "$(between_pipes "$input" "(OUT=/dev/stdout; ${command//"$OUT"//dev/stdout})")"
	fi
}
