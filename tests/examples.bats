#!/usr/bin/env bats
# Each example prints what its folder says that it does.

load common

gives_expected() {
	"$ROOT/examples/$1/run" | diff - "$ROOT/examples/$1/expected"
	equal "$(find "$TMPDIR" -mindepth 1)" ''
}

@test "word count" { gives_expected word-count; }
@test "a nightly roll-up" { gives_expected nightly; }
@test "sessions" { gives_expected sessions; }
@test "a join" { gives_expected join; }
@test "an inverted index" { gives_expected inverted-index; }
@test "k-mers" { gives_expected k-mers; }
@test "PageRank" { gives_expected pagerank; }
@test "a total order" { gives_expected total-order; }
@test "a batch script, without Slurm" { gives_expected slurm; }
@test "a bad record" { gives_expected bad-record; }

@test "the crontab line is the command that the roll-up runs" {
	grep -qxF "$TAB$(sed -n 's/^#.*cd [^ ]* && //p' "$ROOT/examples/nightly/run")" "$ROOT/examples/nightly/run"
}
