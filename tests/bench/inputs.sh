# shellcheck shell=bash
# shellcheck disable=SC2154 # run sets $here
# The benchmark's inputs. Each is made on first use, and kept in the current directory.

# need NAME...: make the inputs that are missing. One that is cut short never takes its name.
need() {
	local name
	for name; do
		[[ -e $name ]] && continue
		echo "making $PWD/$name" >&2
		rm -rf "$name.new"
		make_input "$name" "$name.new"
		mv "$name.new" "$name"
		sync -f "$name"
	done
}

scaled() {
	echo $((($1 + BENCH_SCALE - 1) / BENCH_SCALE))
}

# in_units BYTES
in_units() {
	numfmt --to=si --round=nearest --suffix=B "$1" | sed 's/\.0//; s/[KMG]*B/ &/'
}

# sized MEGABYTES: that size at this scale, for a title.
sized() {
	in_units "$(scaled "$1"000000)"
}

# log_lines N: that many lines of web log.
log_lines() {
	generate log $(($1 * 100)) | sed -n "1,$1p"
}

# compress_log DIRECTORY PROGRAM SUFFIX [LOG]: a log, as eight compressed files.
compress_log() {
	need "${4:-log.tsv}"
	mkdir "$1"
	split -d -n l/8 --additional-suffix=".tsv.$3" --filter="$2 >\"\$FILE\"" "${4:-log.tsv}" "$1/log-"
}

# make_input NAME PATH. Jobs that mostly wait or start up have the same input at every scale.
make_input() {
	local megabyte=1000000 files size
	case $1 in
	records.tsv) generate records "$(scaled $((1000 * megabyte)))" >"$2" ;;
	text.txt) generate text "$(scaled $((300 * megabyte)))" >"$2" ;;
	log.tsv) generate log "$(scaled $((500 * megabyte)))" >"$2" ;;
	log.csv) generate csv "$(scaled $((500 * megabyte)))" >"$2" ;;
	events.jsonl | access.log) generate "${1%.*}" "$(scaled $((500 * megabyte)))" >"$2" ;;
	users.tsv) generate users "$(scaled $((780000 * 24)))" >"$2" ;;
	orders.tsv | payments.tsv) generate "${1%.*}" "$(scaled $((250 * megabyte)))" >"$2" ;;
	wide.csv) { seq -s, -f c%g 50 && generate wide "$(scaled $((500 * megabyte)))"; } >"$2" ;;
	words.sorted) need text.txt && tr ' ' '\n' <text.txt | mr-master >"$2" ;;
	log.sorted) need log.tsv && mr-master -i log.tsv -o "$2" -k1,1 -k2,2n -R 4 --partitioner range && rm "$2/_SUCCESS" ;;
	log.tsv.gz) need log.tsv && pigz <log.tsv >"$2" ;;
	stations.txt) generate stations "$(scaled $((400 * megabyte)))" >"$2" ;;
	log-gzip) compress_log "$2" pigz gz ;;
	log-zstd) compress_log "$2" zstd zst ;;
	small.tsv) generate log "$(scaled $((50 * megabyte)))" >"$2" ;;
	small-bzip2) compress_log "$2" 'bzip2 -1' bz2 small.tsv ;;
	small-xz | small-lz4) compress_log "$2" "${1#*-} -1" "${1#*-}" small.tsv ;;
	medium.tsv) generate log "$(scaled $((100 * megabyte)))" >"$2" ;;
	medium.parts) need medium.tsv && mkdir "$2" && split -d -n l/8 medium.tsv "$2/" ;;
	medium.tar.gz) need medium.parts && tar -czf "$2" --sort name medium.parts ;;
	medium.zip) need medium.parts && zip -q "$2" medium.parts/* ;;
	medium.marked) need medium.tsv && mawk -v ORS='<end>' 1 medium.tsv >"$2" ;;
	medium.utf-16) need medium.tsv && iconv -f utf-8 -t utf-16 medium.tsv >"$2" ;;
	medium.crlf) need medium.tsv && sed 's/$/\r/' medium.tsv >"$2" ;;
	urls.nul) need urls.shape && tr '\n' '\0' <urls.shape >"$2" ;;
	few-groups.counted) need few-groups.shape && sed 's/\t/\t1\t/' few-groups.shape | mr-master >"$2" ;;
	sorted.tagged) need sorted.shape && sed 's/\t/\ta\t/p; s/\ta/\tb/' sorted.shape >"$2" ;;
	*.shape)
		case $1 in short-*) size=20 ;; few-*) size=50 ;; many-*) size=130 ;; *) size=100 ;; esac
		mawk -v shape="${1%.*}" -v size="$(scaled $((size * megabyte)))" -f "$here/shapes.awk" >"$2"
		;;
	small-files)
		files=$(scaled 10000)
		mkdir "$2"
		generate log $((files * 5000)) >"$2/all"
		split -d -a 5 -n "l/$files" "$2/all" "$2/"
		rm "$2/all"
		;;
	thousand-files) mkdir "$2" && log_lines 10000 | split -d -a 3 -l 10 - "$2/" ;;
	megabyte.tsv) generate log "$megabyte" >"$2" ;;
	piped.tsv) generate records "$(scaled $((300 * megabyte)))" >"$2" ;;
	0.text) : >"$2" ;;
	*.text) generate text "${1%.*}" >"$2" ;;
	requests.tsv) generate log "$(scaled $((300 * megabyte)))" >"$2" ;;
	numbered.txt) need requests.tsv && mawk '{ print $4 "\t" $0 }' requests.tsv >"$2" ;;
	prose.txt) generate text "$(scaled $((100 * megabyte)))" >"$2" ;;
	prose.words) need prose.txt && tr ' ' '\n' <prose.txt >"$2" ;;
	prose.sorted) need prose.txt && sort prose.txt >"$2" ;;
	prose.reversed) need prose.sorted && tac prose.sorted >"$2" ;;
	prose.parts) need prose.sorted && mkdir "$2" && split -d -a 1 -n r/4 prose.sorted "$2/" ;;
	locales) mkdir "$2" && localedef -i en_US -f UTF-8 "$2/en_US.UTF-8" ;;
	few-lines.txt) seq 2300 >"$2" ;;
	tiny.txt) generate text 10000 >"$2" ;;
	lines.txt) seq "$(scaled 100000)" >"$2" ;;
	tasks.tsv) log_lines 128000 >"$2" ;;
	attempts)
		mkdir "$2"
		seq "$(scaled 100000)" | mr-master -T "$2" --keep --split-records 1 -R 0 >/dev/null 2>&1
		mv "$2"/mr-job-*/journal "$2"
		rm -r "$2"/mr-job-*
		;;
	days)
		mkdir "$2"
		log_lines 31000 | split --numeric-suffixes=1 -l 1000 - "$2/"
		;;
	esac
}
